#include "base/tensors/narrow_float.h"

#include <algorithm>
#include <bit>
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

constexpr Format kFloat16Format = {5, 10, 15, Specials::kIeee};

Format format_of(DType type) {
  switch (type) {
    case DType::kFloat16:
      return kFloat16Format;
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
constexpr int kExponentOnlyNan = 255;

uint32_t encode_exponent_only(double value, bool saturate) {
  if (std::isnan(value)) return kExponentOnlyNan;
  const double magnitude = std::abs(value);
  const double clamped = std::clamp(magnitude, 0x1p-127, 0x1p127);
  if (clamped != magnitude && !saturate) return kExponentOnlyNan;
  const int below = std::ilogb(clamped);
  return kExponentOnlyBias + (clamped > std::ldexp(1.0, below) ? below + 1 : below);
}

double power_of_two(int exponent) {
  return std::bit_cast<double>(static_cast<uint64_t>(exponent + 1023) << 52);
}

// The bits of a magnitude; beyond the format's range they exceed its largest pattern.
inline uint64_t round_magnitude(const Format& format, double magnitude) {
  const double finite = std::min(magnitude, 0x1p200);
  const int least_exponent = 1 - format.bias;
  const int exponent =
      std::max(static_cast<int>(std::bit_cast<uint64_t>(finite) >> 52) - 1023, least_exponent);
  // The sum rounds to the format's last digit, and holds the significand in its lowest bits.
  const double rounder = power_of_two(exponent - format.mantissa_bits + 52);
  const uint64_t significand = std::bit_cast<uint64_t>(finite + rounder) - std::bit_cast<uint64_t>(rounder);
  // The significand's leading one, and a carry from rounding, add to the exponent field.
  const auto exponent_field = static_cast<uint64_t>(exponent) - least_exponent;
  return (exponent_field << format.mantissa_bits) + significand;
}

[[gnu::always_inline]] inline double decode(const Format& format, uint32_t bits) {
  if (format.specials == Specials::kNegativeZeroNan && bits == format.sign_bit()) return kNan;
  const uint64_t sign = static_cast<uint64_t>(bits >> (format.exponent_bits + format.mantissa_bits)) << 63;
  const auto with_sign = [&](double x) { return std::bit_cast<double>(std::bit_cast<uint64_t>(x) | sign); };
  const uint32_t magnitude = bits & format.all_ones();
  if (magnitude > format.largest())
    return with_sign(format.specials == Specials::kIeee && magnitude == format.infinity() ? kInfinity : kNan);
  const int exponent = static_cast<int>(magnitude >> format.mantissa_bits);
  const uint32_t leading_one = 1U << format.mantissa_bits;
  const uint32_t significand = (magnitude & (leading_one - 1)) | (exponent > 0 ? leading_one : 0);
  return with_sign(significand * power_of_two(std::max(exponent, 1) - format.bias - format.mantissa_bits));
}

[[gnu::always_inline]] inline uint32_t encode(const Format& format, double value, bool saturate) {
  const auto sign = static_cast<uint32_t>(std::bit_cast<uint64_t>(value) >> 63) * format.sign_bit();
  if (std::isnan(value)) return format.nan(sign);
  const uint64_t magnitude = round_magnitude(format, std::abs(value));
  if (format.specials == Specials::kNegativeZeroNan && magnitude == 0) return 0;
  if (magnitude <= format.largest()) return sign | static_cast<uint32_t>(magnitude);
  if (saturate || format.specials == Specials::kNone) return sign | format.largest();
  return format.specials == Specials::kIeee ? sign | format.infinity() : format.nan(sign);
}

// Float16 is by far the most frequent, and gets a loop in which its format is a constant.
template <class Convert>
void convert_each(DType type, size_t count, const Convert& convert) {
  if (type == DType::kFloat16) {
    for (size_t i = 0; i < count; ++i) convert(kFloat16Format, i);
    return;
  }
  const Format format = format_of(type);
  for (size_t i = 0; i < count; ++i) convert(format, i);
}

}  // namespace

void decode_floats(DType type, std::span<const uint16_t> bits, double* values) {
  if (type == DType::kFloat8E8M0) {
    std::ranges::transform(bits, values, [](int exponent) {
      return exponent == kExponentOnlyNan ? kNan : power_of_two(exponent - kExponentOnlyBias);
    });
    return;
  }
  convert_each(
      type, bits.size(), [=](const Format& format, size_t i) __attribute__((always_inline)) {
        values[i] = decode(format, bits[i]);
      });
}

void encode_floats(DType type, std::span<const double> values, bool saturate, uint16_t* bits) {
  if (type == DType::kFloat8E8M0) {
    std::ranges::transform(values, bits, [=](double value) { return encode_exponent_only(value, saturate); });
    return;
  }
  convert_each(
      type, values.size(), [=](const Format& format, size_t i) __attribute__((always_inline)) {
        bits[i] = encode(format, values[i], saturate);
      });
}

double decode_float(DType type, uint16_t bits) {
  double value = 0;
  decode_floats(type, {&bits, 1}, &value);
  return value;
}

}  // namespace nnferry
