#pragma once

#include <complex>
#include <cstdint>
#include <vector>

namespace nnferry {

using Complex = std::complex<double>;

// The discrete Fourier transform of one positive length, in O(n log n) whatever the length.
class FourierTransform {
 public:
  explicit FourierTransform(int64_t length);

  // In place, on exactly `length` values. The inverse divides by the length.
  void forward(std::vector<Complex>& values) const;
  void inverse(std::vector<Complex>& values) const;

 private:
  void power_of_two(std::vector<Complex>& values) const;

  std::vector<Complex> roots_;  // the first half of the roots of unity of the power of two in use
  // Bluestein's algorithm turns any other length into a convolution with a chirp.
  std::vector<Complex> chirp_;
  std::vector<Complex> filter_spectrum_;
};

}  // namespace nnferry
