#pragma once

// Scalar formulas for the reference kernels. To avoid one copy per element type, kernels compute in one of
// three "wide" types: double, int64_t and uint64_t.

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <type_traits>

#include "base/tensors/dtype.h"

namespace nnferry {

// A formula for all element types. It is either a generic lambda, compiled once for each wide type, or a
// plain function of double or int64_t, which is then used for every element type.
template <template <class> class Signature>
class WideFormula {
 public:
  template <class Formula>
  constexpr WideFormula(Formula formula) {
    if constexpr (std::is_convertible_v<Formula, Signature<double>*>) real_ = formula;
    if constexpr (std::is_convertible_v<Formula, Signature<int64_t>*>) signed_ = formula;
    if constexpr (std::is_convertible_v<Formula, Signature<uint64_t>*>) unsigned_ = formula;
  }

  // Calls `compute(T{}, formula)` with the wide type T in which to compute elements of `type`.
  template <class Compute>
  auto with_type(DType type, Compute compute) const {
    if (type == DType::kUint64 && unsigned_ != nullptr) return compute(uint64_t{}, unsigned_);
    if (!is_float(type) && signed_ != nullptr) return compute(int64_t{}, signed_);
    return compute(double{}, real_);
  }

 private:
  Signature<double>* real_ = nullptr;
  Signature<int64_t>* signed_ = nullptr;
  Signature<uint64_t>* unsigned_ = nullptr;
};

template <class T>
using BinarySignature = T(T, T);
using BinaryFormula = WideFormula<BinarySignature>;

// Integer arithmetic must wrap around on overflow, which C++ guarantees only for unsigned types.
template <class T>
using Wrapping = std::conditional_t<std::is_integral_v<T>, uint64_t, T>;

inline constexpr auto kPlus = []<class T>(T a, T b) -> T { return static_cast<Wrapping<T>>(a) + b; };
inline constexpr auto kMinus = []<class T>(T a, T b) -> T { return static_cast<Wrapping<T>>(a) - b; };
inline constexpr auto kTimes = []<class T>(T a, T b) -> T { return static_cast<Wrapping<T>>(a) * b; };
inline constexpr auto kNegated = []<class T>(T x) -> T { return -static_cast<Wrapping<T>>(x); };
inline constexpr auto kMagnitude = []<class T>(T x) -> T { return std::signbit(x) ? kNegated(x) : x; };

// Both return NaN if either argument is NaN.
inline constexpr auto kLarger = []<class T>(T a, T b) -> T { return std::isnan(b) ? b : std::max(a, b); };
inline constexpr auto kSmaller = []<class T>(T a, T b) -> T { return std::isnan(b) ? b : std::min(a, b); };

// log(exp(a) + exp(b)), without overflow.
inline double log_add_exp(double a, double b) {
  const double top = kLarger(a, b);
  return std::isfinite(top) ? top + std::log1p(std::exp(-std::abs(a - b))) : top;
}

// The range of an integer type or of bool, limited to what int64_t can hold.
struct IntegerRange {
  explicit IntegerRange(DType type) {
    const bool has_sign = category_of(type) == Category::kSigned;
    const int value_bits = type == DType::kBool ? 1 : bit_width(type) - (has_sign ? 1 : 0);
    highest = INT64_MAX >> std::max(63 - value_bits, 0);
    lowest = has_sign ? -highest - 1 : 0;
  }

  int64_t lowest;
  int64_t highest;
};

}  // namespace nnferry
