// Products of blocks of 4 or 8 bits with an input that is rounded to int8, block by block.

#include <algorithm>
#include <cstring>

#include "kernels/compact/compact_matrix.h"
#include "kernels/simd/float_buffer.h"
#include "kernels/simd/processor.h"

#include "kernels/simd/targets.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/compact/integer_blocks.cpp"
#include <hwy/foreach_target.h>

#include "kernels/compact/decoders-inl.h"
#include "kernels/simd/byte_dot-inl.h"

HWY_BEFORE_NAMESPACE();
namespace nnferry::kernels::HWY_NAMESPACE {

// So many rows are rounded at a time, and stay in the second-level cache.
constexpr int64_t kRoundedRows = 32 * kTileRows;

// A row of the rounded input, in words: its bytes, then each block's scale, then minus the sum of each block.
struct RoundedRow {
  int64_t scales;
  int64_t sums;
  int64_t size;

  explicit RoundedRow(const CompactLayout& layout)
      : scales(layout.blocks() * layout.block_size / 4),
        sums(scales + layout.blocks()),
        // An odd number of cache lines spreads the rows over the sets of the cache.
        size((divide_up(sums + layout.blocks(), kFloatsPerCacheLine) | 1) * kFloatsPerCacheLine) {}
};

int64_t rounded_input_bytes(const CompactProduct& product) {
  return std::min(product.rows, kRoundedRows) * RoundedRow(product.layout).size * 4;
}

#if NNFERRY_HAS_BYTE_DOT
namespace {

constexpr hn::RebindToSigned<Floats> kSignedWords;

// The weights are unsigned. A nibble is the same as a signed byte too, as Arm needs.
struct UnsignedWeightDot {
  using Weight = float;

  static HWY_INLINE Vector add(Vector sum, Vector input, Vector weights) {
    return add_byte_dot(sum, weights, input);
  }
};

#if HWY_ARCH_X86
// Two products of a nibble and a byte cannot saturate an int16.
struct NibblePairs {
  using Weight = float;

  static HWY_INLINE Vector add(Vector sum, Vector input, Vector nibbles) {
    const auto a = hn::BitCast(kSignedWords, nibbles).raw;
    const auto b = hn::BitCast(kSignedWords, input).raw;
#if HWY_TARGET == HWY_AVX3
    const hn::Vec<decltype(kSignedWords)> fours{
        _mm512_madd_epi16(_mm512_maddubs_epi16(a, b), _mm512_set1_epi16(1))};
#else
    const hn::Vec<decltype(kSignedWords)> fours{
        _mm256_madd_epi16(_mm256_maddubs_epi16(a, b), _mm256_set1_epi16(1))};
#endif
    return hn::BitCast(kFloats, hn::Add(hn::BitCast(kSignedWords, sum), fours));
  }
};
#endif

// The largest magnitude becomes 127. A block with an infinity or a NaN gets a scale that makes its products
// NaN.
HWY_INLINE void round_block(const float* values, int64_t count, int8_t* bytes, float* scale,
                            float* minus_sum) {
  constexpr hn::Rebind<int8_t, Floats> kBytes;
  auto magnitudes = hn::Zero(kSignedWords);  // as integers, NaN is the largest
  for_each_vector(count, [&](int64_t first, int64_t lanes) HWY_ATTR {
    magnitudes = hn::Max(magnitudes, hn::BitCast(kSignedWords, hn::Abs(load(values + first, lanes))));
  });
  const Vector peak = hn::BitCast(kFloats, hn::MaxOfLanes(kSignedWords, magnitudes));
  const Vector step = hn::Div(peak, hn::Set(kFloats, 127));
  const auto is_usable = hn::And(hn::Gt(step, hn::Zero(kFloats)), hn::IsFinite(step));
  auto sum = hn::Zero(kSignedWords);
  for_each_vector(count, [&](int64_t first, int64_t lanes) HWY_ATTR {
    const Vector steps = hn::IfThenElseZero(is_usable, hn::Div(load(values + first, lanes), step));
    const auto rounded =
        hn::Clamp(hn::NearestInt(steps), hn::Set(kSignedWords, -127), hn::Set(kSignedWords, 127));
    sum = hn::Add(sum, rounded);
    int8_t narrow[kLanes];
    hn::StoreU(hn::DemoteTo(kBytes, rounded), kBytes, narrow);
    std::memcpy(bytes + first, narrow, lanes);
  });
  *scale = hn::GetLane(step);
  const int32_t negated = -hn::GetLane(hn::SumOfLanes(kSignedWords, sum));
  std::memcpy(minus_sum, &negated, sizeof(negated));
}

void round_row(const CompactLayout& layout, const RoundedRow& row, const float* values, float* rounded) {
  auto* bytes = reinterpret_cast<int8_t*>(rounded);
  std::fill(bytes + layout.channels, bytes + row.scales * 4, 0);
  for (int64_t first = 0, block = 0; first < layout.channels; first += layout.block_size, ++block) {
    round_block(values + first, std::min(layout.block_size, layout.channels - first), bytes + first,
                rounded + row.scales + block, rounded + row.sums + block);
  }
}

template <class Format, int kWeightBits>
struct IntegerTile {
  const CompactLayout& layout;
  const RoundedRow& row;
  const float* input;
  const uint8_t* panel;
  bool streams;  // it is the first to read the panel

  // A block's sum starts at minus the zero point times the sum of the input.
  template <int kRows>
  HWY_INLINE void start(Sums<kRows, kTileVectors, Format>& sums, const float* const* rows, int64_t block,
                        const uint8_t* zero_points) const {
#pragma GCC unroll 6
    for (int i = 0; i < kRows; ++i) {
      const WordVector minus_sum = hn::BitCast(kWords, broadcast_word(rows[i] + row.sums + block));
#pragma GCC unroll 4
      for (int v = 0; v < kTileVectors; ++v) {
        const WordVector term = zero_points ? hn::Mul(minus_sum, bytes_as_words(zero_points + v * kLanes))
                                            : hn::ShiftLeft<kWeightBits - 1>(minus_sum);
        sums.sums[i * kTileVectors + v] = hn::BitCast(kFloats, term);
      }
    }
  }

  template <int kRows>
  HWY_NOINLINE void multiply(float* HWY_RESTRICT totals) const {
    const float* rows[kRows];
    for (int i = 0; i < kRows; ++i) rows[i] = input + i * row.size;
    for (int i = 0; i < kRows * kTileVectors; ++i) hn::Store(hn::Zero(kFloats), kFloats, totals + i * kLanes);
    const WordVector mask = hn::Set(kWords, kWeightBits == 4 ? 0x0F0F0F0F : 0xFFFFFFFF);
    const int64_t blocks = row.sums - row.scales;
    const int64_t block_words = layout.block_size / 4;
    const int64_t scale_bytes = layout.scale_bytes;
    const int64_t header_bytes = layout.header_bytes();
    const bool has_zero_points = layout.zero_point_bytes > 0;
    const uint8_t* weights = panel;
    for (int64_t block = 0, k = 0; block < blocks; ++block) {
      const uint8_t* header = weights;
      if (streams) stream_ahead(header, header_bytes);
      Sums<kRows, kTileVectors, Format> sums;
      if (has_zero_points) {
        start(sums, rows, block, header + kTileColumns * scale_bytes);
      } else {
        start(sums, rows, block, nullptr);
      }
      weights += header_bytes;
      for (const int64_t end = k + block_words; k < end; weights += kTileColumns * 4) {
        if (streams) stream_ahead(weights, kTileColumns * 4);
        Vector filters[kTileVectors];
#pragma GCC unroll 4
        for (int v = 0; v < kTileVectors; ++v)
          filters[v] = hn::BitCast(kFloats, hn::And(load_words(weights + v * kVectorBytes), mask));
        sums.add_word(rows, k++, filters);
        if (kWeightBits == 8) continue;
        if constexpr (kRows > 4) asm volatile("" ::: "memory");  // no registers are left to keep the words in
#pragma GCC unroll 4
        for (int v = 0; v < kTileVectors; ++v)
          filters[v] =
              hn::BitCast(kFloats, hn::And(hn::ShiftRight<4>(load_words(weights + v * kVectorBytes)), mask));
        sums.add_word(rows, k++, filters);
      }
      Vector scales[kTileVectors];
#pragma GCC unroll 4
      for (int v = 0; v < kTileVectors; ++v) scales[v] = load_scales(header, scale_bytes, v);
#pragma GCC unroll 24
      for (int i = 0; i < kRows * kTileVectors; ++i) {
        const Vector scale =
            hn::Mul(scales[i % kTileVectors], hn::Set(kFloats, rows[i / kTileVectors][row.scales + block]));
        const Vector sum = hn::ConvertTo(kFloats, hn::BitCast(kSignedWords, sums.sums[i]));
        hn::Store(hn::MulAdd(sum, scale, hn::Load(kFloats, totals + i * kLanes)), kFloats,
                  totals + i * kLanes);
      }
    }
  }
};

template <class Format, int kWeightBits, int kMostRows>
void multiply_rounded_band(const CompactLayout& layout, const CompactOperands& operands, Range band,
                           Range panels) {
  const RoundedRow row(layout);
  for (int64_t i = 0; i < band.size(); ++i)
    round_row(layout, row, operands.input + (band.begin + i) * layout.channels,
              operands.scratch + i * row.size);
  HWY_ALIGN float totals[kMostRows * kTileColumns];
  const int64_t tiles = divide_up(band.size(), kMostRows);
  for (int64_t panel = panels.begin; panel < panels.end; ++panel) {
    for (int64_t index = 0; index < tiles; ++index) {
      const Range rows = band.part(index, tiles);
      const IntegerTile<Format, kWeightBits> tile{layout, row,
                                                  operands.scratch + (rows.begin - band.begin) * row.size,
                                                  operands.packed + layout.panel_offset(panel), index == 0};
      multiply_rows_of<kMostRows>(rows.size(), tile, totals);
      finish_panel(layout, operands, totals, rows, panel);
    }
  }
}

}  // namespace
#endif

void multiply_rounded_bands([[maybe_unused]] const CompactLayout& layout,
                            [[maybe_unused]] const CompactOperands& operands, [[maybe_unused]] Range rows,
                            [[maybe_unused]] Range panels) {
#if NNFERRY_HAS_BYTE_DOT
  auto* multiply = multiply_rounded_band<UnsignedWeightDot, 4, kTileRows>;
#if HWY_ARCH_X86
  if (layout.bits == 8) multiply = multiply_rounded_band<UnsignedWeightDot, 8, 4>;
  if (!dot_products().bytes) multiply = multiply_rounded_band<NibblePairs, 4, 4>;
#endif
  const int64_t bands = divide_up(rows.size(), kRoundedRows);
  for (int64_t band = 0; band < bands; ++band) multiply(layout, operands, rows.part(band, bands), panels);
#endif
}

}  // namespace nnferry::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace nnferry::kernels {

int64_t integer_blocks_scratch_bytes(const CompactProduct& product) {
  return NNFERRY_DISPATCH(rounded_input_bytes)(product);
}

bool has_integer_products(int64_t bits) {
  const VectorSet vectors = planned_processor().vectors;
  const DotProducts dots = dot_products();
  if (vectors == VectorSet::kPortable || vectors == VectorSet::kSse4) return false;
  return vectors == VectorSet::kNeon ? bits == 4 && dots.bytes : bits == 4 || (bits == 8 && dots.bytes);
}

void multiply_integer_blocks(const CompactLayout& layout, const CompactOperands& operands, Range rows,
                             Range panels) {
  NNFERRY_DISPATCH(multiply_rounded_bands)(layout, operands, rows, panels);
}

}  // namespace nnferry::kernels
#endif
