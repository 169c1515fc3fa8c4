#include "edits/ranges.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <utility>
#include <vector>

namespace nnferry::edits {
namespace {

// The lowest and the highest whole double that an integer type or bool holds.
std::pair<double, double> whole_range_of(DType type) {
  if (type == DType::kBool) return {0, 1};
  const double end = std::ldexp(1.0, bit_width(type) - (is_unsigned(type) ? 0 : 1));
  return {is_unsigned(type) ? 0 : -end, std::floor(std::nextafter(end, 0.0))};
}

std::optional<std::string> first_changed_integer(const Tensor& tensor, DType type) {
  const Tensor converted = tensor.cast(type);
  const Elements<int64_t> before = tensor.as<int64_t>();
  const Elements<int64_t> after = converted.as<int64_t>();
  // Signed and unsigned integers can have the same bits and still differ.
  const Elements<double> real_before = tensor.as<double>();
  const Elements<double> real_after = converted.as<double>();
  for (size_t i = 0; i < before.size(); ++i) {
    if (before[i] == after[i] && real_before[i] == real_after[i]) continue;
    return is_unsigned(tensor.dtype()) ? fmt::to_string(static_cast<uint64_t>(before[i]))
                                       : fmt::to_string(before[i]);
  }
  return std::nullopt;
}

}  // namespace

std::optional<std::string> first_out_of_range(const Tensor& tensor, DType type) {
  if (tensor.dtype() == type) return std::nullopt;
  if (!is_float(tensor.dtype())) return first_changed_integer(tensor, type);
  if (type == DType::kBool) return std::nullopt;
  const Elements<double> before = tensor.as<double>();
  const Elements<double> after = tensor.cast(type).as<double>();
  for (size_t i = 0; i < before.size(); ++i) {
    const bool fits = is_float(type) ? std::isfinite(after[i]) == std::isfinite(before[i])
                                     : after[i] == std::trunc(before[i]);
    if (!fits) return fmt::format("{:.7g}", before[i]);
  }
  return std::nullopt;
}

Tensor saturating_cast(const Tensor& tensor, DType type) {
  if (!first_out_of_range(tensor, type)) return tensor.cast(type);
  if (is_float(type)) return tensor.cast(type, /*saturate=*/true);
  const auto [lowest, highest] = whole_range_of(type);
  std::vector<double> numbers = tensor.as<double>().copy();
  for (double& number : numbers) number = std::isnan(number) ? 0 : std::clamp(number, lowest, highest);
  return Tensor::of(tensor.shape(), std::move(numbers)).cast(type);
}

}  // namespace nnferry::edits
