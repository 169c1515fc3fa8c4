// Plain loops without branches, which compilers vectorize. Highway's own conversions lose infinities on the
// targets that lack an instruction for them.

#include "kernels/elementwise/float16.h"

#include <bit>

namespace nnferry::kernels {
namespace {

constexpr int kDroppedBits = 13;                   // of the fraction
constexpr int32_t kBiasChange = (127 - 15) << 23;  // in a float's exponent field
constexpr int32_t kHalfInfinity = 0x7C00;
constexpr int32_t kHalfNan = 0x7E00;
constexpr int32_t kLeastNormalHalf = 0x0400;
constexpr int32_t kFloatInfinity = 0x7F800000;

int32_t bits_of(float x) { return std::bit_cast<int32_t>(x); }

int32_t choose(bool condition, int32_t if_true, int32_t if_false) {
  const int32_t mask = -static_cast<int32_t>(condition);
  return (if_true & mask) | (if_false & ~mask);
}

}  // namespace

void widen_float16(const uint16_t* input, int64_t count, float* output) {
  for (int64_t i = 0; i < count; ++i) {
    const int32_t magnitude = input[i] & 0x7FFF;
    const int32_t normal = (magnitude << kDroppedBits) + kBiasChange;
    const int32_t subnormal = bits_of(static_cast<float>(magnitude) * 0x1p-24F);
    const int32_t finite = choose(magnitude < kLeastNormalHalf, subnormal, normal);
    const int32_t result = choose(magnitude >= kHalfInfinity, normal | kFloatInfinity, finite);
    output[i] = std::bit_cast<float>(result | (input[i] & 0x8000) << 16);
  }
}

void narrow_to_float16(const float* input, int64_t count, uint16_t* output) {
  constexpr int32_t kJustUnderHalfAStep = (1 << (kDroppedBits - 1)) - 1;
  for (int64_t i = 0; i < count; ++i) {
    const int32_t magnitude = bits_of(input[i]) & INT32_MAX;
    const int32_t is_odd = magnitude >> kDroppedBits & 1;
    const int32_t normal = (magnitude - kBiasChange + kJustUnderHalfAStep + is_odd) >> kDroppedBits;
    // Floats from 0.5 on are spaced as subnormal halves are, so the addition rounds.
    const int32_t subnormal = (bits_of(std::bit_cast<float>(magnitude) + 0.5F) & INT32_MAX) - bits_of(0.5F);
    const int32_t finite = choose(magnitude < bits_of(0x1p-14F), subnormal, normal);
    const int32_t beyond = choose(magnitude > kFloatInfinity, kHalfNan, kHalfInfinity);
    const int32_t result = choose(magnitude >= bits_of(0x1p16F), beyond, finite);
    output[i] = static_cast<uint16_t>(result | (bits_of(input[i]) >> 16 & 0x8000));
  }
}

void widen_bfloat16(const uint16_t* input, int64_t count, float* output) {
  for (int64_t i = 0; i < count; ++i) output[i] = std::bit_cast<float>(uint32_t{input[i]} << 16);
}

void narrow_to_bfloat16(const float* input, int64_t count, uint16_t* output) {
  constexpr int32_t kQuietNan = 0x7FC0;
  for (int64_t i = 0; i < count; ++i) {
    const int32_t magnitude = bits_of(input[i]) & INT32_MAX;
    const auto rounded = static_cast<int32_t>((magnitude + 0x7FFFU + (magnitude >> 16 & 1)) >> 16);
    const int32_t result = choose(magnitude > kFloatInfinity, kQuietNan, rounded);
    output[i] = static_cast<uint16_t>(result | (bits_of(input[i]) >> 16 & 0x8000));
  }
}

}  // namespace nnferry::kernels
