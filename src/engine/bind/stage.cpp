#include "engine/bind/stage.h"

#include <algorithm>

namespace nnferry::engine {

bool Stage::Input::fits(const Datum& datum) const {
  if (datum.kind() != Kind::kTensor) return dtype == DType::kUnknown;
  const Tensor& tensor = datum.tensor();
  return tensor.dtype() == dtype && tensor.shape() == shape && (!contents || identical(*contents, tensor));
}

bool Stage::fits(Registers values) const {
  return std::ranges::all_of(inputs, [&](const Input& input) { return input.fits(*values[input.index]); });
}

std::string display_name(const Node& node) {
  return node.name.empty() && node.output() ? node.output()->name() : node.name;
}

}  // namespace nnferry::engine
