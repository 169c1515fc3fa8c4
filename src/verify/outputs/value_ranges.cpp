#include "verify/outputs/value_ranges.h"

#include <algorithm>
#include <cmath>

#include "ir/op_types.h"
#include "verify/outputs/compare.h"

namespace nnferry {
namespace {

bool is_outside_float16(const Datum& datum) {
  constexpr float kLeastExactPeak = 0x1p-10;
  if (datum.kind() != Kind::kTensor || datum.dtype() != DType::kFloat16) return false;
  float peak = 0;
  for (const float value : datum.tensor().as<float>()) peak = std::max(peak, std::abs(value));
  return std::isinf(peak) || (peak > 0 && peak < kLeastExactPeak);
}

Tensor with_masks_alike(const Tensor& tensor) {
  constexpr double kHighestMask = -5000;  // the mildest in use is -1e4, with a score added
  std::vector<double> values = tensor.as<double>().copy();
  for (double& value : values) value = std::max(value, kHighestMask);
  return Tensor::of(tensor.shape(), std::move(values));
}

}  // namespace

bool overflows(const Evaluation& done) {
  const auto is_finite_operand = [](const auto& operand) { return is_finite(operand.second); };
  return !is_any_of(*done.node, {"Constant", "ConstantOfShape"}) &&
         !std::ranges::all_of(done.outputs, is_finite) &&
         std::ranges::all_of(done.operands, is_finite_operand);
}

bool leaves_float16(const Evaluation& done) { return std::ranges::any_of(done.outputs, is_outside_float16); }

bool differ_only_in_masks(const Datum& a, const Datum& b) {
  const auto has_floats = [](const Datum& datum) {
    return datum.kind() == Kind::kTensor && is_float(datum.dtype());
  };
  return has_floats(a) && has_floats(b) &&
         compare(with_masks_alike(a.tensor()), with_masks_alike(b.tensor()),
                 default_tolerance(coarser_type(a, b)))
             .agrees();
}

}  // namespace nnferry
