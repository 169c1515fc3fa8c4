#include "rewrite/merging_constants.h"

#include <algorithm>
#include <cmath>
#include <functional>

namespace nnferry {
namespace {

constexpr double kMaxTerm = 1 << 12;
constexpr double kMaxFactor = 1 << 20;
// Scaling an offset of this size apart from its operand costs about 2e-5 in float.
constexpr double kMaxScaledOffset = 1 << 8;
// A merge may cost 10 of the 24 bits of a float.
constexpr double kMaxCancellation = 1 << 10;
constexpr double kMaxTermError = 1.0 / (1 << 14);

double number_at(std::span<const double> numbers, size_t channel, double neutral) {
  return numbers.empty() ? neutral : numbers[channel % numbers.size()];
}

bool multiplies_exactly(double factor) {
  int exponent = 0;
  return factor == 0 || std::abs(std::frexp(factor, &exponent)) == 0.5;
}

// If x cancels the offset, only the term remains, so the merged sum must preserve its digits.
bool keeps_both(double offset, double term, DType dtype) {
  const double sum = dtype == DType::kDouble ? offset + term : static_cast<float>(offset + term);
  return std::abs((sum - offset) - term) <= kMaxTermError * std::abs(term) &&
         std::abs(offset) <= kMaxCancellation * std::abs(sum);
}

}  // namespace

bool can_merge_terms(std::span<const double> terms) {
  return std::ranges::none_of(terms, [](double term) { return std::abs(term) > kMaxTerm; });
}

bool is_moderate(double factor) {
  return factor == 0 || (std::abs(factor) <= kMaxFactor && std::abs(factor) >= 1 / kMaxFactor);
}

bool can_merge_step(std::span<const double> offsets, const AffineStep& step, DType dtype,
                    Sensitivity sensitivity) {
  // Among learned biases a few are tiny or cancel by chance, and the next layer does not notice.
  const bool is_uniform = std::ranges::adjacent_find(step.shift, std::not_equal_to()) == step.shift.end();
  const bool terms_matter = !step.normalizes && (is_uniform || sensitivity != Sensitivity::kLow);
  const size_t channels = std::max({offsets.size(), step.scale.size(), step.shift.size()});
  for (size_t channel = 0; channel < channels; ++channel) {
    const double offset = number_at(offsets, channel, 0);
    const double factor = number_at(step.scale, channel, 1);
    const double term = number_at(step.shift, channel, 0);
    const double scaled = offset * factor;
    if (!multiplies_exactly(factor)) {
      if (sensitivity == Sensitivity::kThreshold) return false;
      if (sensitivity == Sensitivity::kPole && (offset != 0 || term != 0)) return false;
      if (!step.normalizes && std::max(std::abs(offset), std::abs(scaled)) > kMaxScaledOffset) return false;
    }
    if (scaled == 0 || term == 0) continue;
    if (sensitivity >= Sensitivity::kPole || std::abs(offset) > kMaxTerm) return false;
    if (terms_matter && !keeps_both(scaled, term, dtype)) return false;
  }
  return true;
}

std::vector<double> Statistics::factors() const {
  std::vector<double> result = scale;
  for (size_t i = 0; i < result.size(); ++i) result[i] /= std::sqrt(variance[i] + epsilon);
  return result;
}

std::vector<double> Statistics::terms() const {
  std::vector<double> result = factors();
  for (size_t i = 0; i < result.size(); ++i) result[i] = bias[i] - mean[i] * result[i];
  return result;
}

bool Statistics::can_multiply_first() const {
  // The largest scale estimates the size of the results, so that dead channels do not count.
  double spread = 0;
  for (const double number : scale) spread = std::max(spread, std::abs(number));
  const std::vector<double> factor = factors();
  for (size_t i = 0; i < factor.size(); ++i) {
    if (!(std::abs(mean[i] * factor[i]) <= kMaxCancellation * spread)) return false;
  }
  return true;
}

}  // namespace nnferry
