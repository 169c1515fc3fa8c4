// The formats of integer products; see FloatFormat. Highway includes this file once per target.
#if defined(NNFERRY_KERNELS_INTEGER_FORMATS_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef NNFERRY_KERNELS_INTEGER_FORMATS_INL_H
#undef NNFERRY_KERNELS_INTEGER_FORMATS_INL_H
#else
#define NNFERRY_KERNELS_INTEGER_FORMATS_INL_H
#endif

#include <algorithm>
#include <array>

#include "kernels/gemm/tile-inl.h"
#include "kernels/integer/integer_layout.h"
#include "kernels/quant/quantize-inl.h"
#include "kernels/simd/byte_dot-inl.h"

HWY_BEFORE_NAMESPACE();
namespace nnferry::kernels::HWY_NAMESPACE {

#if NNFERRY_HAS_BYTE_DOT
// Words of four bytes, for the processor's dot product.
struct ByteFormat {
  using Weight = float;
  using Number = uint8_t;  // of the input
  static constexpr int kNumbers = 4;
  static constexpr bool kInputIsSigned = HWY_ARCH_ARM_A64;

  static HWY_INLINE Vector load(const Weight* weights) { return hn::Load(kFloats, weights); }
  static HWY_INLINE Vector add(Vector sum, Vector input, Vector weights) {
    return add_byte_dot(sum, input, weights);
  }
};
#endif

#if HWY_TARGET == HWY_AVX2
// The same words without a dot product; see capped_pairs.h.
struct CappedFormat : ByteFormat {
  static HWY_INLINE Vector add(Vector sum, Vector input, Vector weights) {
    alignas(Vector) static constexpr int16_t kOnes[] = {1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1};
    Vector dot;
    asm("vpmaddubsw %3, %2, %1\n vpmaddwd %4, %1, %1\n vpaddd %1, %0, %0"
        : "+x"(sum.raw), "=&x"(dot.raw)
        : "x"(input.raw), "x"(weights.raw), "m"(kOnes));
    return sum;
  }
};
template <>
inline constexpr bool kPrefetchesWeights<CappedFormat> = false;
#endif

// Words of two int16, whose products never saturate. Weights stay bytes in memory.
struct PairFormat {
  using Weight = std::array<int8_t, 2>;
  using Number = uint16_t;
  static constexpr int kNumbers = 2;
  static constexpr bool kInputIsSigned = false;

#if HWY_TARGET == HWY_SCALAR
  static HWY_INLINE Vector load(const Weight* weights) {
    return hn::BitCast(kFloats, hn::Set(kIntegers, (*weights)[1] * 0x10000 + ((*weights)[0] & 0xFFFF)));
  }
  static HWY_INLINE Vector add(Vector sum, Vector input, Vector weights) {
    const int32_t a = hn::BitCast(kIntegers, input).raw;
    const int32_t b = hn::BitCast(kIntegers, weights).raw;
    const int32_t dot = static_cast<int16_t>(a) * static_cast<int16_t>(b) + (a >> 16) * (b >> 16);
    return hn::BitCast(kFloats, hn::Add(hn::BitCast(kIntegers, sum), hn::Set(kIntegers, dot)));
  }
#else
  using Shorts = hn::Repartition<int16_t, Floats>;

  static HWY_INLINE Vector load(const Weight* weights) {
    const auto bytes = hn::LoadU(hn::Rebind<int8_t, Shorts>(), reinterpret_cast<const int8_t*>(weights));
    return hn::BitCast(kFloats, hn::PromoteTo(Shorts(), bytes));
  }
  static HWY_INLINE Vector add(Vector sum, Vector input, Vector weights) {
#if HWY_TARGET == HWY_AVX3 || HWY_TARGET == HWY_AVX2
    // g++ would compute many products before it adds them, and run out of registers.
    Vector dot;
    asm("vpmaddwd %3, %2, %1\n vpaddd %1, %0, %0"
        : "+v"(sum.raw), "=&v"(dot.raw)
        : "v"(input.raw), "v"(weights.raw));
    return sum;
#else
    IntVector other = hn::Zero(kIntegers);
    const IntVector one = hn::ReorderWidenMulAccumulate(
        kIntegers, hn::BitCast(Shorts(), input), hn::BitCast(Shorts(), weights), hn::Zero(kIntegers), other);
    return hn::BitCast(kFloats, hn::Add(hn::BitCast(kIntegers, sum), hn::RearrangeToOddPlusEven(one, other)));
#endif
  }
#endif
};

// Most processors with AVX-512 have the dot product, and many with AVX2 do not.
template <class Format>
constexpr bool kIsUsualFormat = Format::kNumbers == 4 || HWY_TARGET == HWY_AVX2;

// Calls work(format) with the format of these weights.
template <class Work>
HWY_INLINE void with_integer_format([[maybe_unused]] const IntegerFilters& filters, const Work& work) {
#if NNFERRY_HAS_BYTE_DOT
  if (filters.numbers_per_word() == ByteFormat::kNumbers) return work(ByteFormat());
#endif
  work(PairFormat());
}

// The bits to flip in each byte of the input, and of its zero point, for the format.
template <class Format>
uint8_t input_flip(const IntegerProduct& product) {
  return product.input_is_signed == Format::kInputIsSigned ? 0 : kSignBit;
}

// Makes word i of byte i of each part.
template <class Format>
HWY_INLINE void interleave(const std::array<const uint8_t*, Format::kNumbers> parts, int64_t count,
                           uint8_t flip, void* words) {
  auto* to = static_cast<uint8_t*>(words);
  const auto convert = [&](auto bytes, int64_t at) HWY_ATTR {
    const auto part = [&](int i)
                          HWY_ATTR { return hn::Xor(hn::LoadU(bytes, parts[i] + at), hn::Set(bytes, flip)); };
    if constexpr (Format::kNumbers == 4) {
      hn::StoreInterleaved4(part(0), part(1), part(2), part(3), bytes, to + at * kWordBytes);
    } else {
      hn::StoreInterleaved4(part(0), hn::Zero(bytes), part(1), hn::Zero(bytes), bytes, to + at * kWordBytes);
    }
  };
  if (count < kBytesInVector) {
    for (int64_t at = 0; at < count; ++at) convert(hn::CappedTag<uint8_t, 1>(), at);
    return;
  }
  for (int64_t at = 0; at < count; at += kBytesInVector)
    convert(kBytes, std::min(at, count - kBytesInVector));
}

}  // namespace nnferry::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
