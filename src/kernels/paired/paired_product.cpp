#include "kernels/paired/paired_product.h"

#include <algorithm>

#include "kernels/simd/targets.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/paired/paired_product.cpp"
#include <hwy/foreach_target.h>

#include "kernels/conv/float_output-inl.h"
#include "kernels/paired/paired_rows-inl.h"

HWY_BEFORE_NAMESPACE();
namespace nnferry::kernels::HWY_NAMESPACE {

#if HWY_TARGET == HWY_AVX3 || HWY_TARGET == HWY_AVX2
namespace {

constexpr int64_t kPairedWidth = kPairedVectors * kLanes;

// g++ would reorder the products and move the sums between registers, which costs a twentieth of the speed.
struct OrderedFloatFormat : FloatFormat {
  static HWY_INLINE Vector add(Vector sum, Vector input, Vector weights) {
    asm volatile("vfmadd231ps %2, %1, %0" : "+v"(sum.raw) : "v"(input.raw), "v"(weights.raw));
    return sum;
  }
};

// One block of a panel, and where its products go.
struct PairedPanel {
  const float* header;
  int64_t depth;
  FloatOutput output;
  Prefetch prefetch;

  HWY_INLINE Vector factors(int vector) const { return hn::Load(kFloats, header + vector * kLanes); }
  HWY_INLINE Vector pair_sums(int vector) const { return factors(kPairedVectors + vector); }
  const float* weights() const { return header + 2 * kPairedWidth; }

  bool may_be_paired() const {
    const Vector sums = hn::Add(pair_sums(0), pair_sums(1));
    return hn::AllTrue(kFloats, hn::Eq(sums, sums));
  }
};

template <bool kInPairs, int kRows>
HWY_INLINE void add_groups(Sums<kRows, kPairedVectors, OrderedFloatFormat>& tile, const float* line,
                           PairedPanel& panel) {
  Prefetch ahead = panel.prefetch;
  const float* weights = panel.weights();
  for (const float* end = line + panel.depth * kPairedRows; line < end;
       line += kPairedRows * kFloatsPerCacheLine) {
    const float* inputs[kRows];
    for (int row = 0; row < kRows; ++row) inputs[row] = line + row * kFloatsPerCacheLine;
#pragma GCC unroll 4
    for (int64_t k = 0; k < kFloatsPerCacheLine; k += kPairGroup, weights += kPairGroup * kPairedWidth) {
      ahead.advance<2 * kPairedVectors>();
      if constexpr (kInPairs) tile.add_pair(inputs, k, weights);
#pragma GCC unroll 4
      for (int i = kInPairs ? 2 : 0; i < kPairGroup; ++i) {
        Vector filters[kPairedVectors];
        for (int v = 0; v < kPairedVectors; ++v)
          filters[v] = hn::Load(kFloats, weights + i * kPairedWidth + v * kLanes);
        tile.add_word(inputs, k + i, filters);
      }
    }
  }
  panel.prefetch = ahead;
}

// For rows that start a tile.
template <bool kInPairs, int kRows = kPairedRows>
HWY_NOINLINE void multiply_tiles(const float* values, const TiledRows::Row* rows, int64_t count,
                                 PairedPanel& panel) {
  const int64_t stride = panel.output.convolution->output_stride;
  for (; count >= kRows; count -= kRows, rows += kRows, values += kPairedRows * panel.depth) {
    const auto place = [&](int64_t row) { return rows[row].place * stride; };
    for (int row = 0; row < kRows; ++row) panel.output.fetch_row<kPairedVectors>(place(row));
    Sums<kRows, kPairedVectors, OrderedFloatFormat> tile;
    tile.clear();
#pragma GCC unroll 16
    for (int i = 0; kInPairs && i < kRows * kPairedVectors; ++i)
      tile.sums[i] =
          hn::Sub(math::splat(-rows[i / kPairedVectors].pair_sum), panel.pair_sums(i % kPairedVectors));
    add_groups<kInPairs>(tile, values, panel);
#pragma GCC unroll 16
    for (int i = 0; i < kRows * kPairedVectors; ++i) {
      const Vector factor =
          hn::Mul(math::splat(rows[i / kPairedVectors].factor), panel.factors(i % kPairedVectors));
      tile.sums[i] = hn::Mul(tile.sums[i], factor);
    }
    panel.output.finish_tile<kRows, kPairedVectors, kPairedRows>(tile, place);
  }
  if constexpr (kRows > 1) {
    if (count > 0) multiply_tiles<kInPairs, kRows - 1>(values, rows, count, panel);
  }
}

void multiply_zeros(const TiledRows& zeros, PairedPanel panel) {
  static constexpr float kZeroTile[kPairedRows * kPairedBlockDepth] = {};
  if (panel.may_be_paired()) panel.depth = 0;
  for (int64_t first = 0; first < zeros.count; first += kPairedRows)
    multiply_tiles<false>(kZeroTile, zeros.rows + first, std::min<int64_t>(kPairedRows, zeros.count - first),
                          panel);
}

// The product of one block of a band with the panels.
class PairedBlock {
 public:
  PairedBlock(const Convolution& convolution, const PairedLayout& layout, const float* packed, int64_t block)
      : convolution_(convolution),
        layout_(layout),
        packed_(packed),
        block_(block),
        depth_(layout.padded_depth(block)) {}

  void balance(const float* input, Range pixels, const Origin* origins, float* scratch) {
    rows_.paired.values = scratch;
    rows_.others.values = scratch + round_up(pixels.size(), kPairedRows) * depth_;
    const Range part = layout_.channels_of(block_);
    const float* factors = packed_ + layout_.block_offset(block_);
    const int64_t stride = convolution_.input_stride;
    HWY_ALIGN float gathered[kPairedBlockDepth + kLanes];
    for (int64_t i = 0; i < pixels.size(); ++i) {
      const float* row = gathered;
      if (origins) {
        gather_window(convolution_, input, origins[i], part, depth_, gathered);
      } else {
        row = input + (pixels.begin + i) * stride + part.begin;
        prefetch_rows(row + 2 * stride, 0, 1, depth_);
      }
      rows_.add(row, factors, depth_);
    }
  }

  // The output and the epilogue are at the band's first row.
  void multiply(int64_t index, const Epilogue& epilogue, float* output) const {
    const float* header = packed_ + layout_.panel_offset(block_, index);
    const Epilogue terms = epilogue_of_block(epilogue, block_, layout_.blocks(), output);
    const int64_t tiles = (rows_.paired.count + rows_.others.count) / kPairedRows;
    const float* next = header + layout_.panel_size(block_);
    PairedPanel panel{
        header, depth_, FloatOutput::of_filters(convolution_, terms, output, layout_.filters_of(index)),
        tiles > 1 ? Prefetch::shared(next, kPairGroup * kPairedWidth, tiles) : Prefetch::none(header)};
    panel.output.rows_are_adjacent = false;
    const auto multiply_paired = panel.may_be_paired() ? multiply_tiles<true> : multiply_tiles<false>;
    multiply_paired(rows_.paired.values, rows_.paired.rows, rows_.paired.count, panel);
    multiply_tiles<false>(rows_.others.values, rows_.others.rows, rows_.others.count, panel);
    // Zeros add nothing to a sum if the weights are finite, but the first and last block have an epilogue.
    const bool is_middle = block_ > 0 && block_ + 1 < layout_.blocks();
    if (!is_middle || !panel.may_be_paired()) multiply_zeros(rows_.zeros, panel);
    panel.output.finish_band({0, rows_.count()});
  }

 private:
  const Convolution& convolution_;
  const PairedLayout& layout_;
  const float* packed_;
  int64_t block_;
  int64_t depth_;
  BalancedRows rows_;
};

}  // namespace

void multiply_paired_bands(const Convolution& convolution, const float* input, const float* packed,
                           const Epilogue& epilogue, float* output, Range pixels, Range panels,
                           float* scratch) {
  const PairedLayout layout(convolution.layout);
  Origin located[kPairedBandRows];
  Origin* origins = convolution.is_pointwise() && layout.depth % kFloatsPerCacheLine == 0 ? nullptr : located;
  // Only the last band ends with a short tile.
  const Range tiles{0, divide_up(pixels.size(), kPairedRows)};
  const int64_t bands = divide_up(pixels.size(), kPairedBandRows);
  for (int64_t index = 0; index < bands; ++index) {
    const Range own = tiles.part(index, bands);
    const Range band{pixels.begin + own.begin * kPairedRows,
                     std::min(pixels.end, pixels.begin + own.end * kPairedRows)};
    if (origins) locate_pixels(convolution, band, origins);
    const int64_t corner = band.begin * convolution.output_stride;
    for (int64_t block = 0; block < layout.blocks(); ++block) {
      PairedBlock product(convolution, layout, packed, block);
      product.balance(input, band, origins, scratch);
      for (int64_t panel = panels.begin; panel < panels.end; ++panel)
        product.multiply(panel, epilogue.from(corner, 0), output + corner);
    }
  }
}
#else
void multiply_paired_bands(const Convolution&, const float*, const float*, const Epilogue&, float*, Range,
                           Range, float*) {}
#endif

}  // namespace nnferry::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace nnferry::kernels {

int64_t paired_scratch_floats(const Convolution& convolution) {
  const PairedLayout layout(convolution.layout);
  const int64_t rows =
      std::min(round_up(convolution.window.output_pixels(), kMostPairedRows), kPairedBandRows);
  return 2 * rows * layout.block_depth;
}

void convolve_paired(const Convolution& convolution, const float* input, const float* packed_weights,
                     const Epilogue& epilogue, float* output, Range pixels, Range panels, float* scratch) {
  NNFERRY_DISPATCH(multiply_paired_bands)
  (convolution, input, packed_weights, epilogue, output, pixels, panels, scratch);
}

}  // namespace nnferry::kernels
#endif
