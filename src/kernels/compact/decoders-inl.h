// How each compact format is read. Highway includes this file once per target.
#if defined(NNFERRY_KERNELS_DECODERS_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef NNFERRY_KERNELS_DECODERS_INL_H
#undef NNFERRY_KERNELS_DECODERS_INL_H
#else
#define NNFERRY_KERNELS_DECODERS_INL_H
#endif

#include <algorithm>

#include "kernels/compact/compact_matrix.h"
#include "kernels/elementwise/float16.h"
#include "kernels/gemm/tile-inl.h"

HWY_BEFORE_NAMESPACE();
namespace nnferry::kernels::HWY_NAMESPACE {

constexpr hn::RebindToUnsigned<Floats> kWords;
using WordVector = hn::Vec<decltype(kWords)>;

constexpr int64_t kVectorBytes = kLanes * 4;
constexpr int64_t kCacheLineBytes = 64;

// Decoding takes so many instructions that the loads alone do not run far enough ahead for main memory.
HWY_INLINE void stream_ahead(const uint8_t* from, int64_t bytes) {
  constexpr int64_t kDistance = 1024;
  for (int64_t line = 0; line < bytes; line += kCacheLineBytes)
    __builtin_prefetch(from + kDistance + line, 0, kSecondLevel);
}

HWY_INLINE WordVector load_words(const uint8_t* from) {
  return hn::LoadU(kWords, reinterpret_cast<const uint32_t*>(from));
}

HWY_INLINE WordVector bytes_as_words(const uint8_t* from) {
  return hn::PromoteTo(kWords, hn::LoadU(hn::Rebind<uint8_t, Floats>(), from));
}

HWY_INLINE Vector small_words_as_floats(WordVector words) {
  return hn::ConvertTo(kFloats, hn::BitCast(hn::RebindToSigned<Floats>(), words));
}

// Vector `v` of the scales that start a block.
HWY_INLINE Vector load_scales(const uint8_t* header, int64_t scale_bytes, int v) {
  if (scale_bytes == 4) return hn::BitCast(kFloats, load_words(header + v * kVectorBytes));
  const auto halves =
      hn::LoadU(hn::Rebind<uint16_t, Floats>(), reinterpret_cast<const uint16_t*>(header) + v * kLanes);
  return hn::BitCast(kFloats, hn::ShiftLeft<16>(hn::PromoteTo(kWords, halves)));
}

// A decoder calls visit(channel, filters) with the weights of each of `channels` in one panel, as
// kTileVectors vectors of floats. The channels start at a multiple of 16.
struct Float16Decoder {
  static HWY_INLINE Vector widen(const uint16_t* halves) {
#if HWY_TARGET == HWY_AVX3 || HWY_TARGET == HWY_AVX2 || HWY_ARCH_ARM_A64 && HWY_TARGET == NNFERRY_NEON
    const auto bits = hn::LoadU(hn::Rebind<uint16_t, Floats>(), halves);
    return hn::PromoteTo(kFloats, hn::BitCast(hn::Rebind<hwy::float16_t, Floats>(), bits));
#else
    float lanes[kLanes];
    widen_float16(halves, kLanes, lanes);  // Highway's own would lose infinities
    return hn::LoadU(kFloats, lanes);
#endif
  }

  template <class Visit>
  static HWY_INLINE void decode(const CompactLayout& layout, const uint8_t* packed, int64_t panel,
                                Range channels, const Visit& visit) {
    const uint8_t* row = packed + layout.panel_offset(panel) + channels.begin * kTileColumns * 2;
    for (int64_t channel = channels.begin; channel < channels.end; ++channel, row += kTileColumns * 2) {
      stream_ahead(row, kTileColumns * 2);
      Vector filters[kTileVectors];
#pragma GCC unroll 4
      for (int v = 0; v < kTileVectors; ++v)
        filters[v] = widen(reinterpret_cast<const uint16_t*>(row) + v * kLanes);
      visit(channel, filters);
    }
  }
};

struct Bfloat16Decoder {
  template <class Visit>
  static HWY_INLINE void decode(const CompactLayout& layout, const uint8_t* packed, int64_t panel,
                                Range channels, const Visit& visit) {
    const uint8_t* row = packed + layout.panel_offset(panel) + channels.begin * kTileColumns * 2;
    for (int64_t channel = channels.begin; channel < channels.end; channel += 2, row += kTileColumns * 4) {
      stream_ahead(row, kTileColumns * 4);
      Vector filters[kTileVectors];
#pragma GCC unroll 4
      for (int v = 0; v < kTileVectors; ++v)
        filters[v] = hn::BitCast(kFloats, hn::ShiftLeft<16>(load_words(row + v * kVectorBytes)));
      visit(channel, filters);
      if (channel + 1 == channels.end) break;
#pragma GCC unroll 4
      for (int v = 0; v < kTileVectors; ++v)
        filters[v] =
            hn::BitCast(kFloats, hn::And(load_words(row + v * kVectorBytes), hn::Set(kWords, 0xFFFF0000)));
      visit(channel + 1, filters);
    }
  }
};

template <bool kHasCodebook>
struct BlockDecoder {
  static HWY_INLINE Vector zero_points(const CompactLayout& layout, const uint8_t* stored, int v) {
    if (layout.zero_point_bytes == 0) return hn::Set(kFloats, static_cast<float>(1 << (layout.bits - 1)));
    if (layout.zero_point_bytes == 1) return small_words_as_floats(bytes_as_words(stored + v * kLanes));
    return hn::BitCast(kFloats, load_words(stored + v * kVectorBytes));
  }

  static HWY_INLINE Vector look_up(const float* codebook, WordVector codes) {
    const auto indices = hn::BitCast(hn::RebindToSigned<Floats>(), codes);
#if HWY_TARGET == HWY_AVX3
    return hn::TableLookupLanes(hn::LoadU(kFloats, codebook), hn::IndicesFromVec(kFloats, indices));
#else
    return hn::GatherIndex(kFloats, codebook, indices);
#endif
  }

  template <class Visit>
  static HWY_INLINE void decode(const CompactLayout& layout, const uint8_t* packed, int64_t panel,
                                Range channels, const Visit& visit) {
    const int bits = static_cast<int>(layout.bits);
    const int64_t word_channels = layout.word_channels();
    const WordVector mask = hn::Set(kWords, (1U << bits) - 1);
    const uint8_t* first_block = packed + layout.panel_offset(panel);
    for (int64_t channel = channels.begin; channel < channels.end;) {
      const int64_t block = channel / layout.block_size;
      const uint8_t* header = first_block + block * layout.block_bytes();
      Vector scales[kTileVectors];
      Vector zeros[kTileVectors];
#pragma GCC unroll 4
      for (int v = 0; v < kTileVectors; ++v) {
        scales[v] = load_scales(header, layout.scale_bytes, v);
        zeros[v] = zero_points(layout, header + kTileColumns * layout.scale_bytes, v);
      }
      const uint8_t* row =
          header + layout.header_bytes() + channel % layout.block_size / word_channels * kTileColumns * 4;
      const int64_t end = std::min(channels.end, (block + 1) * layout.block_size);
      for (; channel < end; row += kTileColumns * 4) {
        stream_ahead(row, kTileColumns * 4);
        const int count = static_cast<int>(std::min(word_channels, end - channel));
        for (int i = 0; i < count; ++i, ++channel) {
          const WordVector shift = hn::Set(kWords, (i & 3) * 8 + (i >> 2) * bits);
          Vector filters[kTileVectors];
#pragma GCC unroll 4
          for (int v = 0; v < kTileVectors; ++v) {
            const WordVector codes = hn::And(hn::Shr(load_words(row + v * kVectorBytes), shift), mask);
            const Vector unscaled = kHasCodebook ? look_up(reinterpret_cast<const float*>(packed), codes)
                                                 : hn::Sub(small_words_as_floats(codes), zeros[v]);
            filters[v] = hn::Mul(unscaled, scales[v]);
          }
          visit(channel, filters);
        }
      }
    }
  }
};

// Takes a tile of sums, whose rows are a panel wide, through the epilogue to the output.
inline void finish_panel(const CompactLayout& layout, const CompactOperands& operands, const float* sums,
                         Range rows, int64_t panel) {
  const Range filters = layout.filters_of(panel);
  const int64_t corner = rows.begin * layout.filters + filters.begin;
  finish({sums, kTileColumns, operands.output + corner, layout.filters, rows.size(), filters.size()},
         operands.epilogue.from(corner, filters.begin));
}

// Calls the `multiply` that was compiled for exactly this many rows.
template <int kRows, class Tile>
HWY_INLINE void multiply_rows_of(int64_t rows, const Tile& tile, float* sums) {
  if constexpr (kRows > 1) {
    if (rows < kRows) return multiply_rows_of<kRows - 1>(rows, tile, sums);
  }
  tile.template multiply<kRows>(sums);
}

}  // namespace nnferry::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
