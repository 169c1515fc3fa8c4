#include "probe/seeded_values.h"

#include <algorithm>
#include <cmath>
#include <random>
#include <string>

namespace nnferry::probe {
namespace {

constexpr double kIntegerStretch = 4;

ValueRange range_for_type(DType dtype, ValueRange range) {
  if (dtype == DType::kBool) return {0, 1, true};
  if (!is_float(dtype) && !range.is_whole)
    range = {std::ceil(range.low * kIntegerStretch), std::floor(range.high * kIntegerStretch), true};
  if (is_unsigned(dtype)) range.low = std::max(range.low, 0.0);
  return range;
}

}  // namespace

Tensor seeded_values(DType dtype, const Ints& shape, ValueRange range, int seed) {
  range = range_for_type(dtype, range);
  const double width = range.high - range.low + (range.is_whole ? 1 : 0);
  std::vector<double> values(element_count(shape));
  // std::shuffle differs among standard libraries.
  std::mt19937 random(seed);
  for (size_t i = 0; i < values.size(); ++i) {
    const double value =
        range.low + width * (static_cast<double>(i) + 0.4) / static_cast<double>(values.size());
    values[i] = range.is_whole ? std::floor(value) : value;
    std::swap(values[i], values[random() % (i + 1)]);
  }
  if (dtype != DType::kString) return Tensor::of(shape, values).cast(DType::kFloat16).cast(dtype);
  std::vector<std::string> strings;
  for (const double value : values) strings.push_back(std::to_string(std::lround(value)));
  return Tensor::from_strings(shape, strings);
}

Tensor repeated_to(const Tensor& vector, const Ints& shape) {
  if (vector.size() == element_count(shape)) return vector.reshaped(shape);
  const Elements<double> listed = vector.as<double>();
  std::vector<double> values(element_count(shape));
  for (size_t i = 0; i < values.size(); ++i) values[i] = listed[i % listed.size()];
  return Tensor::of(shape, values).cast(vector.dtype());
}

}  // namespace nnferry::probe
