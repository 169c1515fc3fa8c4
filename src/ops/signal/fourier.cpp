#include "ops/signal/fourier.h"

#include <bit>
#include <numbers>
#include <utility>

#include "base/budget.h"
#include "base/error.h"

namespace nnferry {
namespace {

constexpr int64_t kMaxLength = int64_t{1} << 31;  // so that the square of an index fits

// exp(-2 pi i * part / whole)
Complex twiddle_factor(size_t part, size_t whole) {
  return std::polar(1.0, -2 * std::numbers::pi * static_cast<double>(part) / static_cast<double>(whole));
}

void order_by_reversed_bits(std::vector<Complex>& values) {
  size_t reversed = 0;
  for (size_t i = 1; i < values.size(); ++i) {
    size_t bit = values.size() / 2;
    for (; (reversed & bit) != 0; bit /= 2) reversed ^= bit;
    reversed |= bit;
    if (i < reversed) std::swap(values[i], values[reversed]);
  }
}

}  // namespace

FourierTransform::FourierTransform(int64_t length) {
  require(length >= 1 && length <= kMaxLength, "a transform's length must lie in [1, {}], but is {}",
          kMaxLength, length);
  const auto count = static_cast<size_t>(length);
  const size_t padded = std::has_single_bit(count) ? count : std::bit_ceil(2 * count - 1);
  // Checks the memory for the roots, the chirp, its spectrum, and the values with their copy.
  affordable<Complex>(4 * static_cast<int64_t>(padded));
  roots_.resize(padded / 2);
  for (size_t i = 0; i < roots_.size(); ++i) roots_[i] = twiddle_factor(i, padded);
  if (padded == count) return;

  chirp_.resize(count);
  filter_spectrum_.resize(padded);
  for (size_t i = 0; i < count; ++i) {
    chirp_[i] = twiddle_factor(i * i % (2 * count), 2 * count);
    filter_spectrum_[i] = filter_spectrum_[(padded - i) % padded] = std::conj(chirp_[i]);
  }
  power_of_two(filter_spectrum_);
}

void FourierTransform::power_of_two(std::vector<Complex>& values) const {
  order_by_reversed_bits(values);
  for (size_t half = 1; half < values.size(); half *= 2) {
    spend_work(times(kWorkOfARead, values.size()));
    const size_t root_step = roots_.size() / half;
    for (size_t block = 0; block < values.size(); block += 2 * half) {
      for (size_t i = 0; i < half; ++i) {
        const Complex even = values[block + i];
        const Complex odd = values[block + half + i] * roots_[i * root_step];
        values[block + i] = even + odd;
        values[block + half + i] = even - odd;
      }
    }
  }
}

void FourierTransform::forward(std::vector<Complex>& values) const {
  if (chirp_.empty()) return power_of_two(values);
  std::vector<Complex> work(filter_spectrum_.size());
  for (size_t i = 0; i < values.size(); ++i) work[i] = values[i] * chirp_[i];
  power_of_two(work);
  // The inverse transform is computed as conj(forward(conj(x))).
  for (size_t i = 0; i < work.size(); ++i) work[i] = std::conj(work[i] * filter_spectrum_[i]);
  power_of_two(work);
  for (size_t i = 0; i < values.size(); ++i)
    values[i] = std::conj(work[i]) * chirp_[i] / static_cast<double>(work.size());
}

void FourierTransform::inverse(std::vector<Complex>& values) const {
  for (Complex& value : values) value = std::conj(value);
  forward(values);
  for (Complex& value : values) value = std::conj(value) / static_cast<double>(values.size());
}

}  // namespace nnferry
