// How the sums of an integer product reach memory. Highway includes this file once per target.
#if defined(NNFERRY_KERNELS_INTEGER_OUTPUT_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef NNFERRY_KERNELS_INTEGER_OUTPUT_INL_H
#undef NNFERRY_KERNELS_INTEGER_OUTPUT_INL_H
#else
#define NNFERRY_KERNELS_INTEGER_OUTPUT_INL_H
#endif

#include <type_traits>

#include "kernels/integer/integer_layout.h"
#include "kernels/quant/quantize-inl.h"

HWY_BEFORE_NAMESPACE();
namespace nnferry::kernels::HWY_NAMESPACE {

// The int32 sums of consecutive pixels. Each row starts on a vector boundary and has whole vectors.
struct SumBlock {
  float* sums;
  int64_t stride;
  Range pixels;
  Range filters;
};

// Takes sums to the product's result. Everything that does not depend on the pixel is combined beforehand
// into a few terms for each filter, at the start of the scratch memory.
class Finisher {
 public:
  // For the sums of `filters`, whose inputs had the bits of `flip` flipped and were then signed or not.
  Finisher(const IntegerProduct& product, const IntegerOperands& operands, Range filters, uint8_t flip,
           bool is_signed);

  // For weights with zero points: the sums of the inputs of the pixels from `first` on.
  void set_input_sums(const int32_t* sums, int64_t first) {
    input_sums_ = sums;
    first_summed_ = first;
  }

  // A residual, and the memory of the result, arrive while the sums are computed.
  HWY_INLINE void fetch(int64_t pixel, int64_t rows, int64_t filter) const {
    if (!fetches_) return;
    for (int64_t at = pixel * stride_ + filter; rows > 0; --rows, at += stride_) {
      __builtin_prefetch(static_cast<const uint8_t*>(output_) + at);
      if (residual_) __builtin_prefetch(residual_ + at);
    }
  }

  // It may change the sums.
  HWY_INLINE void finish(const SumBlock& block) const { finish_(*this, block); }

  // The same for the first `rows` of a tile, which is held row by row.
  template <int kRows, int kVectors, bool kMayKeepInRegisters>
  HWY_INLINE void finish_tile(const Vector* tile, int64_t pixel, int64_t rows, Range filters) const {
#if HWY_TARGET == HWY_AVX3 || HWY_TARGET == HWY_AVX2
    if constexpr (kMayKeepInRegisters) {
      if (packs_rows_ && (HWY_TARGET == HWY_AVX3 || filters.size() == kVectors * kLanes))
        return write_tile<kRows, kVectors>(tile, pixel * stride_ + filters.begin, rows, filters);
    }
#endif
    HWY_ALIGN float sums[kRows * kVectors * kLanes];
#pragma GCC unroll 28
    for (int i = 0; i < kRows * kVectors; ++i) hn::Store(tile[i], kFloats, sums + i * kLanes);
    finish({sums, kVectors * kLanes, {pixel, pixel + rows}, filters});
  }

 private:
  // floats = (sum + offset) * scale + shift, and bytes = round(clamp(x * ratio + bias)) + zero point. There x
  // is those floats after the epilogue, or sum + offset if ratio, bias and the bounds can hold all of it.
  enum Term { kOffset, kScale, kShift, kRatio, kBias, kLow, kHigh, kZeroPoint, kLowBytes, kHighBytes };
  enum class Residual { kNone, kA, kB };
  using Finish = void(const Finisher&, const SumBlock&);

  HWY_INLINE Vector term(Term which, int64_t filter) const {
    return hn::LoadU(kFloats, terms_ + which * row_ + filter);
  }
  HWY_INLINE uint8_t* byte_term(Term which, int64_t filter) const {
    return reinterpret_cast<uint8_t*>(terms_ + which * row_) + filter;
  }
  // What `write_tile` rounds: a sum in steps of the output, before its zero point and its bounds.
  HWY_INLINE Vector in_steps(Vector sum, int64_t filter) const {
    const IntVector whole =
        hn::Add(hn::BitCast(kIntegers, sum), hn::BitCast(kIntegers, term(kOffset, filter)));
    return hn::MulAdd(hn::ConvertTo(kFloats, whole), term(kRatio, filter), term(kBias, filter));
  }
  HWY_INLINE Vector plus_residual(Vector steps, int64_t filter, Vector residual) const {
    const Vector own = hn::Add(hn::Round(clamped(steps, term(kLow, filter), term(kHigh, filter))),
                               hn::ConvertTo(kFloats, hn::BitCast(kIntegers, term(kZeroPoint, filter))));
    return combiner_.unrounded_sum(own, residual);
  }
  template <int kRows, int kVectors>
  HWY_INLINE void write_tile(const Vector* tile, int64_t corner, int64_t rows, Range filters) const;
  bool only_clips() const;
  bool prepare_packing(const IntegerProduct& product, Range filters);
  void combine_terms(const IntegerProduct& product, const IntegerOperands& operands, Range filters,
                     uint8_t flip, bool is_signed);
  void compute_floats(const SumBlock& block, float* to, int64_t stride) const;
  template <bool kFromFloats>
  static Finish* quantizer(const IntegerProduct& product);

  static Finish subtract_zero_points, write_sums, write_floats, write_bytes_of_floats;
  template <bool kFromFloats, Residual kResidual>
  static void write_bytes(const Finisher& self, const SumBlock& block);

  float* terms_;
  int64_t row_;  // from one term to the next
  const int32_t* header_;
  void* output_;
  int64_t stride_;
  Epilogue epilogue_;
  const uint8_t* residual_;
  std::optional<QuantParams> dequantized_addend_;
  bool residual_is_signed_ = false;
  Combiner combiner_;
  bool fetches_;
  bool packs_rows_ = false;  // whether `write_tile` applies
  uint8_t output_flip_ = 0;
  const int32_t* input_sums_ = nullptr;
  int64_t first_summed_ = 0;
  Finish* finish_;
  Finish* write_;     // what follows `subtract_zero_points`
  Finish* quantize_;  // what ends `write_bytes_of_floats`
};

#if HWY_TARGET == HWY_AVX3
// As `write_bytes`, in half the time. Saturating packs narrow a row of the tile to one vector of unsigned
// bytes, and only those are clamped.
template <int kRows, int kVectors>
HWY_INLINE void Finisher::write_tile(const Vector* tile, int64_t corner, int64_t rows, Range filters) const {
  const __mmask64 present = ~uint64_t{0} >> (kBytesInVector - filters.size());
  const int64_t stride = stride_;
  __m512i steps[kRows * kVectors];
  __m512i zero_points[kVectors];
  const auto for_each_column = [&](auto has_residual) HWY_ATTR __attribute__((always_inline)) {
#pragma GCC unroll 4
    for (int v = 0; v < kVectors; ++v) {
      const int64_t filter = filters.begin + v * kLanes;
      const IntVector zero_point = hn::BitCast(kIntegers, term(kZeroPoint, filter));
      zero_points[v] = has_residual ? _mm512_set1_epi32(combiner_.zero_point()) : zero_point.raw;
#pragma GCC unroll 7
      for (int row = 0; row < kRows; ++row) {
        Vector x = in_steps(tile[row * kVectors + v], filter);
        if constexpr (has_residual) {
          const __m128i other = _mm_maskz_loadu_epi8(row < rows ? present >> (v * kLanes) : 0,
                                                     residual_ + corner + row * stride + v * kLanes);
          x = plus_residual(x, filter, Vector{_mm512_cvtepi32_ps(_mm512_cvtepu8_epi32(other))});
        }
        steps[row * kVectors + v] = _mm512_cvtps_epi32(x.raw);
      }
    }
  };
  residual_ ? for_each_column(std::true_type()) : for_each_column(std::false_type());

  const auto shorts = [](const __m512i* row, int first) HWY_ATTR {
    return _mm512_packs_epi32(row[first % kVectors], row[(first + 1) % kVectors]);
  };
  const __m512i flip = _mm512_set1_epi8(static_cast<char>(output_flip_));
  const __m512i first_zero = _mm512_add_epi16(shorts(zero_points, 0), _mm512_set1_epi16(output_flip_));
  const __m512i second_zero = _mm512_add_epi16(shorts(zero_points, 2), _mm512_set1_epi16(output_flip_));
  const __m512i low = _mm512_loadu_si512(byte_term(kLowBytes, filters.begin));
  const __m512i high = _mm512_loadu_si512(byte_term(kHighBytes, filters.begin));
  const __m512i in_order = _mm512_setr_epi32(0, 4, 8, 12, 1, 5, 9, 13, 2, 6, 10, 14, 3, 7, 11, 15);
  uint8_t* const output = static_cast<uint8_t*>(output_) + corner;
#pragma GCC unroll 7
  for (int row = 0; row < kRows; ++row) {
    const __m512i first = _mm512_adds_epi16(shorts(steps + row * kVectors, 0), first_zero);
    const __m512i second =
        kVectors > 2 ? _mm512_adds_epi16(shorts(steps + row * kVectors, 2), second_zero) : first;
    const __m512i bytes = _mm512_permutexvar_epi32(in_order, _mm512_packus_epi16(first, second));
    const __m512i result = _mm512_xor_si512(_mm512_min_epu8(_mm512_max_epu8(bytes, low), high), flip);
    if (row >= rows) break;
    if constexpr (kVectors == 1) {
      _mm_mask_storeu_epi8(output + row * stride, present, _mm512_castsi512_si128(result));
    } else if constexpr (kVectors == 2) {
      _mm256_mask_storeu_epi8(output + row * stride, present, _mm512_castsi512_si256(result));
    } else {
      _mm512_mask_storeu_epi8(output + row * stride, present, result);
    }
  }
}
#elif HWY_TARGET == HWY_AVX2
// Likewise for whole vectors of filters. Four vectors of the tile make one of bytes, which spans several
// rows.
template <int kRows, int kVectors>
HWY_INLINE void Finisher::write_tile(const Vector* tile, int64_t corner, int64_t rows, Range filters) const {
  constexpr int kCount = kRows * kVectors;
  const int64_t stride = stride_;
  __m256i steps[kCount];
  const auto for_each_column = [&](auto has_residual) HWY_ATTR __attribute__((always_inline)) {
#pragma GCC unroll 14
    for (int i = 0; i < kCount; ++i) {
      const int row = i % kRows;
      const int v = i / kRows;
      Vector x = in_steps(tile[row * kVectors + v], filters.begin + v * kLanes);
      if constexpr (has_residual) {
        const uint8_t* other = residual_ + corner + (row < rows ? row : 0) * stride + v * kLanes;
        x = plus_residual(x, filters.begin + v * kLanes, load_quantized(other, kLanes, /*is_signed=*/false));
      }
      steps[row * kVectors + v] = _mm256_cvtps_epi32(x.raw);
    }
  };
  residual_ ? for_each_column(std::true_type()) : for_each_column(std::false_type());

  const auto in_each_row = [&](Term which) HWY_ATTR {
    const auto* bytes = reinterpret_cast<const __m128i*>(byte_term(which, filters.begin));
    return kVectors == 2 ? _mm256_broadcastsi128_si256(_mm_loadu_si128(bytes))
                         : _mm256_broadcastq_epi64(_mm_loadl_epi64(bytes));
  };
  const auto zero_points = [&](int v) HWY_ATTR {
    return residual_ ? _mm256_set1_epi32(combiner_.zero_point())
                     : hn::BitCast(kIntegers, term(kZeroPoint, filters.begin + v * kLanes)).raw;
  };
  const __m256i zero = _mm256_add_epi16(_mm256_packs_epi32(zero_points(0), zero_points(kVectors - 1)),
                                        _mm256_set1_epi16(output_flip_));
  const __m256i low = in_each_row(kLowBytes);
  const __m256i high = in_each_row(kHighBytes);
  const __m256i flip = _mm256_set1_epi8(static_cast<char>(output_flip_));
  const auto shorts = [&](int first) HWY_ATTR {
    return _mm256_adds_epi16(_mm256_packs_epi32(steps[first % kCount], steps[(first + 1) % kCount]), zero);
  };
  uint8_t* const output = static_cast<uint8_t*>(output_) + corner;
#pragma GCC unroll 4
  for (int first = 0; first < kCount; first += 4) {
    const __m256i bytes = _mm256_permutevar8x32_epi32(_mm256_packus_epi16(shorts(first), shorts(first + 2)),
                                                      _mm256_setr_epi32(0, 4, 1, 5, 2, 6, 3, 7));
    const __m256i result = _mm256_xor_si256(_mm256_min_epu8(_mm256_max_epu8(bytes, low), high), flip);
    const __m128i halves[] = {_mm256_castsi256_si128(result), _mm256_extracti128_si256(result, 1)};
#pragma GCC unroll 4
    for (int i = 0; i < 4; i += kVectors) {
      const int row = (first + i) / kVectors;
      if (row >= kRows || row >= rows) return;
      const __m128i half = halves[i / 2];
      auto* to = reinterpret_cast<__m128i*>(output + row * stride);
      kVectors == 2 ? _mm_storeu_si128(to, half)
                    : _mm_storel_epi64(to, i % 2 == 0 ? half : _mm_srli_si128(half, 8));
    }
  }
}
#endif

}  // namespace nnferry::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
