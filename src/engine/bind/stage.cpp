#include "engine/bind/stage.h"

#include <algorithm>

namespace nnferry::engine {

int64_t Stage::Input::length_of(const Tensor& tensor) const {
  return growing_axis ? tensor.shape()[*growing_axis] : tensor.item<int64_t>();
}

bool Stage::Input::fits(const Datum& datum) const {
  if (datum.kind() != Kind::kTensor) return dtype == DType::kUnknown;
  const Tensor& tensor = datum.tensor();
  if (tensor.dtype() != dtype || tensor.shape().size() != shape.size()) return false;
  for (int64_t axis = 0; axis < tensor.rank(); ++axis) {
    if (tensor.shape()[axis] != shape[axis] && axis != growing_axis) return false;
  }
  return !contents || holds_length || identical(*contents, tensor);
}

std::optional<int64_t> Stage::Growth::spare_rows(Registers values) const {
  std::optional<int64_t> spare;
  for (const Input& guard : guards) {
    const Datum& datum = *values[guard.index];
    if (!guard.fits(datum)) return std::nullopt;
    if (!guard.grows()) continue;
    const int64_t longest = guard.length();
    const int64_t length = guard.length_of(datum.tensor());
    if (length > longest || length < longest - most_spare_rows) return std::nullopt;
    if (spare && *spare != longest - length) return std::nullopt;
    spare = longest - length;
  }
  return spare;
}

bool Stage::fits(Registers values) const {
  if (growth) return growth->spare_rows(values).has_value();
  return std::ranges::all_of(inputs, [&](const Input& input) { return input.fits(*values[input.index]); });
}

const Stage::Cache* Stage::cache_in(size_t output) const {
  if (!growth || !growth->cache_of_output[output]) return nullptr;
  return &growth->caches[*growth->cache_of_output[output]];
}

std::string display_name(const Node& node) {
  return node.name.empty() && node.output() ? node.output()->name() : node.name;
}

}  // namespace nnferry::engine
