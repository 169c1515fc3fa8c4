#include "ops/quant/quantization.h"

#include <algorithm>
#include <cmath>
#include <vector>

#include "ops/core/scalar_formulas.h"
#include "ops/tensor/movement.h"

namespace nnferry {
namespace {

template <class T, class Formula>
Tensor map_pairs(const Tensor& a, const Tensor& b, Formula formula) {
  std::vector<T> results = a.as<T>().copy();
  const Elements<T> others =
      (b.size() == 1 ? b : broadcast_to(b.cast(kDTypeOf<T>), a.shape())).template as<T>();
  const size_t stride = b.size() == 1 ? 0 : 1;
  for (size_t i = 0; i < results.size(); ++i) results[i] = formula(results[i], others[i * stride]);
  return Tensor::of(a.shape(), std::move(results));
}

}  // namespace

Scaling Scaling::per_tensor(const Eval& c, size_t position) {
  return {single(c.input(position)), single(input_or_zero(c, position + 1))};
}

Scaling Scaling::covering(const Tensor& values) {
  constexpr float kHighest = 255;
  float low = 0;
  float high = 0;
  for (const float value : values.as<float>()) {
    low = std::min(low, value);
    high = std::max(high, value);
  }
  const float scale = low == high ? 1 : (high - low) / kHighest;
  return {Tensor::scalar(scale),
          round_and_offset(Tensor::scalar(-low / scale), Tensor::scalar(0.0F), DType::kUint8)};
}

Tensor input_or_zero(const Eval& c, size_t position) {
  return c.has_input(position) ? c.input(position) : Tensor::scalar(0.0F);
}

Tensor single(const Tensor& parameter) {
  if (parameter.size() != 1) fail("a scale or zero point is {}; it must be one value", parameter.type_text());
  return parameter.reshaped({});
}

Tensor combine(const Tensor& a, const Tensor& b, const std::function<float(float, float)>& formula) {
  return map_pairs<float>(a, b, formula);
}

Tensor combine_wide(const Tensor& a, const Tensor& b, const std::function<double(double, double)>& formula) {
  return map_pairs<double>(a, b, formula);
}

Tensor centered(const Tensor& quantized, const Tensor& zero_point) {
  return map_pairs<double>(quantized, zero_point, std::minus<>());
}

Tensor round_and_offset(const Tensor& steps, const Tensor& zero_point, DType type, bool saturate) {
  if (is_float(type)) {
    const auto shifted = [](float step, float zero) { return zero == 0 ? step : step + zero; };  // keeps -0
    return map_pairs<float>(steps, zero_point, shifted).cast(type, saturate);
  }
  const IntegerRange range(type);
  const auto lowest = static_cast<double>(range.lowest);
  const auto highest = static_cast<double>(range.highest);
  const auto nearest = [=](double step, double zero) {
    return std::isnan(step) ? lowest : std::clamp(std::rint(step) + zero, lowest, highest);
  };
  return map_pairs<double>(steps, zero_point, nearest).cast(type);
}

Tensor quantize(const Tensor& values, const Scaling& scaling, DType type) {
  return round_and_offset(combine(values, scaling.scale, std::divides<>()), scaling.zero_point, type);
}

Tensor dequantize(const Tensor& quantized, const Scaling& scaling) {
  return combine(centered(quantized, scaling.zero_point), scaling.scale, std::multiplies<>());
}

Tensor requantize(const Tensor& sums, const Tensor& sum_scale, const Scaling& output, DType type) {
  const Tensor ratio = combine(sum_scale, output.scale, std::divides<>());
  return round_and_offset(combine(sums, ratio, std::multiplies<>()), output.zero_point, type);
}

}  // namespace nnferry
