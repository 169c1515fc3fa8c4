#include "ops/core/symbolic_elements.h"

#include "ops/core/scalar_formulas.h"
#include "ops/tensor/movement.h"

namespace nnferry {
namespace {

std::optional<std::vector<Dim>> elements_broadcast_to(const Fact& fact, const Ints& sizes) {
  const std::optional<std::vector<Dim>> elements = fact.elements();
  if (!elements) return std::nullopt;
  const Tensor indices = Tensor::of(*fact.sizes(), iota(std::ssize(*elements)));
  std::vector<Dim> result;
  for (const int64_t index : broadcast_to(indices, sizes).ints()) result.push_back((*elements)[index]);
  return result;
}

bool fits(DType type, const Dim& value) {
  if (type == DType::kInt64) return true;
  if (is_unsigned(type) && !is_shown_non_negative(value)) return false;
  const IntegerRange range(type);
  if (bit_width(type) >= 32 && comes_from_sizes(value)) {
    return less(range.lowest, value) != Truth::kNo && less(value, range.highest) != Truth::kNo;
  }
  return less_equal(range.lowest, value) == Truth::kYes && less_equal(value, range.highest) == Truth::kYes;
}

}  // namespace

bool comes_from_sizes(const Dim& value) {
  constexpr int64_t kFarBelowAnySize = -(int64_t{1} << 56);  // only an unknown integer can be this low
  return !value.has_unknown() || less_equal(kFarBelowAnySize, value) == Truth::kYes;
}

Dim as_size(const Dim& value) { return comes_from_sizes(value) ? value : Dim::unknown(); }

Dim flag_of(Truth truth) {
  if (truth == Truth::kMaybe) return min(Dim::unknown(), 1);
  return truth == Truth::kYes ? 1 : 0;
}

Dim stored_as(DType type, const Dim& value) {
  if (value.is_constant()) {
    if (type == DType::kUint64 && *value.constant() < 0) return Dim::unknown_integer();
    return Tensor::scalar(*value.constant()).cast(type).item<int64_t>();
  }
  if (fits(type, value)) return value;
  return type == DType::kBool ? 1 - flag_of(equal(value, 0)) : Dim::unknown_integer();
}

void track_elementwise(Infer& c, size_t arity, const std::function<Dim(std::span<const Dim>)>& formula) {
  bool any_symbolic = false;
  for (size_t position = 0; position < arity; ++position) {
    if (c.input(position).symbolic) any_symbolic = true;
    // Symbolic expressions are signed, so they cannot represent the upper half of uint64.
    if (c.dtype(position) == DType::kUint64) return;
  }
  const DType type = c.outputs()[0].dtype;
  const std::optional<Ints> sizes = c.outputs()[0].sizes();
  if (!any_symbolic || !sizes || element_count(*sizes) > kMaxTrackedElements) return;
  if (!is_integer(type) && type != DType::kBool) return;

  std::vector<std::vector<Dim>> arguments(element_count(*sizes));
  for (size_t position = 0; position < arity; ++position) {
    const std::optional<std::vector<Dim>> elements = elements_broadcast_to(c.input(position), *sizes);
    if (!elements) return;
    for (size_t i = 0; i < arguments.size(); ++i) arguments[i].push_back((*elements)[i]);
  }
  std::vector<Dim> results;
  for (const std::vector<Dim>& each : arguments) results.push_back(stored_as(type, formula(each)));
  c.set_elements(0, std::move(results));
}

}  // namespace nnferry
