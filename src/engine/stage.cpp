#include "engine/stage.h"

#include <algorithm>

namespace nnferry::engine {

bool Stage::fits(const ValueLookup& lookup) const {
  return std::ranges::all_of(inputs, [&](const Input& input) {
    const Tensor* tensor = floats_in(lookup(input.value));
    return tensor ? input.shape == tensor->shape() : !input.shape;
  });
}

std::string display_name(const Node& node) {
  return node.name.empty() && node.output() ? node.output()->name() : node.name;
}

}  // namespace nnferry::engine
