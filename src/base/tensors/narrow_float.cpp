#include "base/tensors/narrow_float.h"

#include <algorithm>
#include <cmath>
#include <limits>

#include "base/error.h"

namespace nnferry {
namespace {

constexpr double kNan = std::numeric_limits<double>::quiet_NaN();
constexpr double kInfinity = std::numeric_limits<double>::infinity();

enum class Specials {
  kIeee,             // the top exponent holds infinity and NaN
  kAllOnesNan,       // "fn"
  kNegativeZeroNan,  // "fnuz"
  kNone,
};

struct Format {
  int exponent_bits;
  int mantissa_bits;
  int bias;
  Specials specials;

  uint32_t sign_bit() const { return 1U << (exponent_bits + mantissa_bits); }
  uint32_t all_ones() const { return sign_bit() - 1; }
  uint32_t infinity() const { return all_ones() >> mantissa_bits << mantissa_bits; }

  uint32_t largest() const {
    if (specials == Specials::kIeee) return infinity() - 1;
    return specials == Specials::kAllOnesNan ? all_ones() - 1 : all_ones();
  }

  uint32_t nan(uint32_t sign) const {
    if (specials == Specials::kIeee) return sign | infinity() | 1U << (mantissa_bits - 1);
    return specials == Specials::kAllOnesNan ? sign | all_ones() : sign_bit();
  }
};

Format format_of(DType type) {
  switch (type) {
    case DType::kFloat16:
      return {5, 10, 15, Specials::kIeee};
    case DType::kBfloat16:
      return {8, 7, 127, Specials::kIeee};
    case DType::kFloat8E4M3FN:
      return {4, 3, 7, Specials::kAllOnesNan};
    case DType::kFloat8E4M3FNUZ:
      return {4, 3, 8, Specials::kNegativeZeroNan};
    case DType::kFloat8E5M2:
      return {5, 2, 15, Specials::kIeee};
    case DType::kFloat8E5M2FNUZ:
      return {5, 2, 16, Specials::kNegativeZeroNan};
    case DType::kFloat6E2M3:
      return {2, 3, 1, Specials::kNone};
    case DType::kFloat6E3M2:
      return {3, 2, 3, Specials::kNone};
    case DType::kFloat4E2M1:
      return {2, 1, 1, Specials::kNone};
    default:
      fail("{} is not a narrow floating-point type", name_of(type));
  }
}

// float8e8m0 is a bare exponent: no sign, mantissa or zero.
constexpr int kExponentOnlyBias = 127;
constexpr uint32_t kExponentOnlyNan = 255;

uint32_t encode_exponent_only(double value, bool saturate) {
  if (std::isnan(value)) return kExponentOnlyNan;
  const double magnitude = std::abs(value);
  const double clamped = std::clamp(magnitude, 0x1p-127, 0x1p127);
  if (clamped != magnitude && !saturate) return kExponentOnlyNan;
  const int below = std::ilogb(clamped);
  return kExponentOnlyBias + (clamped > std::ldexp(1.0, below) ? below + 1 : below);
}

// The bits of a finite magnitude; beyond the format's range they exceed its largest pattern.
uint64_t round_magnitude(const Format& format, double magnitude) {
  const int least_exponent = 1 - format.bias;
  const int exponent = magnitude == 0 ? least_exponent : std::max(std::ilogb(magnitude), least_exponent);
  const double significand = std::nearbyint(std::ldexp(magnitude, format.mantissa_bits - exponent));
  // The significand's leading one, and a carry from rounding, add to the exponent field.
  const auto exponent_field = static_cast<uint64_t>(exponent) - least_exponent;
  return (exponent_field << format.mantissa_bits) + static_cast<uint64_t>(significand);
}

}  // namespace

double decode_float(DType type, uint32_t bits) {
  if (type == DType::kFloat8E8M0) {
    return bits == kExponentOnlyNan ? kNan : std::ldexp(1.0, static_cast<int>(bits) - kExponentOnlyBias);
  }
  const Format format = format_of(type);
  if (format.specials == Specials::kNegativeZeroNan && bits == format.sign_bit()) return kNan;
  const double sign = (bits & format.sign_bit()) != 0 ? -1 : 1;
  const uint32_t magnitude = bits & format.all_ones();
  if (magnitude > format.largest()) {
    const bool infinite = format.specials == Specials::kIeee && magnitude == format.infinity();
    return std::copysign(infinite ? kInfinity : kNan, sign);
  }
  const int exponent = static_cast<int>(magnitude >> format.mantissa_bits);
  const uint32_t leading_one = 1U << format.mantissa_bits;
  const uint32_t significand = (magnitude & (leading_one - 1)) | (exponent > 0 ? leading_one : 0);
  return sign * std::ldexp(significand, std::max(exponent, 1) - format.bias - format.mantissa_bits);
}

uint32_t encode_float(DType type, double value, bool saturate) {
  if (type == DType::kFloat8E8M0) return encode_exponent_only(value, saturate);
  const Format format = format_of(type);
  const uint32_t sign = std::signbit(value) ? format.sign_bit() : 0;
  if (std::isnan(value)) return format.nan(sign);
  const uint64_t magnitude = std::isinf(value) ? UINT64_MAX : round_magnitude(format, std::abs(value));
  if (magnitude == 0 && format.specials == Specials::kNegativeZeroNan) return 0;
  if (magnitude <= format.largest()) return sign | static_cast<uint32_t>(magnitude);
  if (saturate || format.specials == Specials::kNone) return sign | format.largest();
  return format.specials == Specials::kIeee ? sign | format.infinity() : format.nan(sign);
}

}  // namespace nnferry
