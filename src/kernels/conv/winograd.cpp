#include "kernels/conv/winograd.h"

#include <algorithm>

#include "kernels/simd/float_buffer.h"
#include "kernels/simd/targets.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/conv/winograd.cpp"
#include <hwy/foreach_target.h>

#include "kernels/conv/winograd_input-inl.h"
#include "kernels/conv/winograd_matrices-inl.h"
#include "kernels/gemm/tile-inl.h"

HWY_BEFORE_NAMESPACE();
namespace nnferry::kernels::HWY_NAMESPACE {
namespace {

constexpr int64_t kMostBandTiles = 72;

struct DenseTile {
  const float* input;
  int64_t chunk_stride;
  int64_t depth;
  const float* weights;
  Prefetch prefetch;

  template <int kRows, int kVectors>
  HWY_NOINLINE void multiply(float* HWY_RESTRICT result) {
    Prefetch ahead = prefetch;
    Sums<kRows, kVectors> sums;
    sums.clear();
    const float* chunk = input;
    for (int64_t k = 0; k < depth; k += kChunk, chunk += chunk_stride) {
      const float* rows[kRows];
      for (int row = 0; row < kRows; ++row) rows[row] = chunk + row * kChunk;
      sums.add(rows, std::min(kChunk, depth - k), weights + k * kVectors * kLanes, ahead);
    }
    sums.store_to(result);
    input += kRows * kChunk;
    prefetch = ahead;
  }
};

// Reads the products of a tile, and writes its sums into the lines of a run of tiles.
template <int kSide>
struct OutputSquare {
  const float* from;
  int64_t from_stride;
  float* to;
  int64_t pixel_stride;

  static constexpr int64_t kLineFloats = 2 * kSide * kTileColumns;

  HWY_INLINE Vector read(int index) const { return hn::Load(kFloats, from + index * from_stride); }
  HWY_INLINE void write(int index, Vector x) const {
    hn::Store(x, kFloats, to + index / kSide * kLineFloats + index % kSide * pixel_stride);
  }
};

// Takes a few tiles through the input transform, one product for each position, and the output transform.
template <int kSide, int kStride>
class TileBand {
 public:
  TileBand(const Winograd& winograd, const WinogradOperands& operands, Range tiles)
      : direct_(winograd.direct),
        operands_(operands),
        reader_(direct_, operands),
        channels_(direct_.layout.channels),
        count_(tiles.size()),
        // An odd number of cache lines spreads the positions over the sets of the cache.
        input_stride_((count_ * round_up(channels_, kChunk)) | kFloatsPerCacheLine),
        inputs_(operands.scratch + input_stride_),
        products_(inputs_ + kPositions * input_stride_) {
    const int64_t line = tiles.begin / winograd.tiles_across();
    WinogradTile tile{line / winograd.tiles_down(), line % winograd.tiles_down() * kSide,
                      tiles.begin % winograd.tiles_across() * kSide};
    for (int64_t i = 0; i < count_; ++i) {
      tile.is_safe = reader_.transform(tile, inputs_ + i * kChunk, count_ * kChunk, input_stride_);
      tiles_[i] = tile;
      tile = reader_.after(tile);
    }
  }

  void convolve_panel(int64_t panel, const float* transformed, bool is_last) const {
    const bool safe_weights = transformed[0] == 0;
    const int64_t width = direct_.layout.padded_width(panel);
    const int64_t own_stride = round_up(count_ * width, kFloatsPerCacheLine) | kFloatsPerCacheLine;
    // The last panel's products replace the inputs of the position before, which are still in the cache.
    const bool replaces_inputs = is_last && own_stride <= input_stride_;
    const int64_t stride = replaces_inputs ? input_stride_ : own_stride;
    float* products = replaces_inputs ? inputs_ - stride : products_;
    const Range filters = direct_.layout.filters_of(panel);
    multiply(transformed + kFloatsPerCacheLine, filters, products, stride, is_last);

    // Neighbours in a line go through the epilogue together.
    HWY_ALIGN float sums[kSide * kLineFloats];
    const int64_t longest_run = kLineFloats / kSide / width;
    bool any_unsafe = false;
    for (int64_t i = 0; i < count_;) {
      if (!safe_weights || !tiles_[i].is_safe) {
        any_unsafe = true;
        ++i;
        continue;
      }
      int64_t run = 1;
      while (run < longest_run && i + run < count_ && tiles_[i + run].x != 0 && tiles_[i + run].is_safe)
        ++run;
      const Target target = target_of(tiles_[i], run, filters);
      for (int64_t tile = 0; tile < run; ++tile, ++i) {
        for (int64_t filter = 0; filter < width; filter += kLanes) {
          OutputSquare<kSide> square{products + i * width + filter, stride,
                                     sums + tile * kSide * width + filter, width};
          transform_square<kSpan, kSide, Transforms<kSide, kStride>::of_products>(square);
        }
      }
      finish_lines(target, sums, kLineFloats);
    }
    if (any_unsafe) convolve_directly(panel, safe_weights, sums);
  }

 private:
  static constexpr int64_t kLineFloats = OutputSquare<kSide>::kLineFloats;
  static constexpr int kSpan = Transforms<kSide, kStride>::kSpan;
  static constexpr int kPositions = kSpan * kSpan;

  // A narrow panel leaves registers for twice the rows, which it needs to keep the processor busy.
  void multiply(const float* weights, Range filters, float* products, int64_t stride,
                bool is_last_panel) const {
    const int64_t width = round_up(filters.size(), kLanes);
    constexpr int kTallRows = 2 * kTileRows;
    const int64_t vectors = width / kLanes;
    const int64_t tall_parts = 2 * vectors <= kTileVectors ? count_ / kTallRows : 0;
    const int64_t rest = count_ - tall_parts * kTallRows;
    const int64_t parts = divide_up(rest, kTileRows);
    const int64_t rows = parts > 0 ? rest / parts : 0;
    Prefetch prefetch = Prefetch::shared(weights, width, tall_parts + parts);
    const int64_t pixels = direct_.window.output_pixels();
    const bool fetches_output = pixels * direct_.output_stride > kCachedImageFloats;
    const bool fetches_input = is_last_panel && pixels * direct_.input_stride > kCachedImageFloats;
    WinogradTile coming = reader_.after(tiles_[count_ - 1]);
    for (int position = 0; position < kPositions; ++position, weights += channels_ * width) {
      // The matrix products use little memory bandwidth, so they prefetch what the transforms will need next.
      const Range share = Range{0, count_}.part(position, kPositions);
      for (int64_t i = share.begin; i < share.end; ++i, coming = reader_.after(coming)) {
        if (fetches_output) prefetch_output(target_of(tiles_[i], 1, filters));
        if (fetches_input && coming.image < direct_.window.images) reader_.prefetch(coming);
      }
      prefetch.next = reinterpret_cast<const char*>(weights + channels_ * width);
      DenseTile tile{inputs_ + position * input_stride_, count_ * kChunk, channels_, weights, prefetch};
      float* result = products + position * stride;
      for (int64_t part = 0; part < tall_parts; ++part, result += kTallRows * width) {
        multiply_tile<DenseTile, kTallRows, kTileVectors / 2, kTallRows>(kTallRows, vectors, tile, result);
      }
      for (int64_t part = 0; part < parts; ++part) {
        const int64_t part_rows = rows + (part < rest - rows * parts ? 1 : 0);
        multiply_tile(part_rows, vectors, tile, result);
        result += part_rows * width;
      }
    }
  }

  // The part of a run of tiles that lies inside the output.
  struct Target {
    int64_t corner;
    int64_t line_stride;
    int64_t lines;
    int64_t pixels;
    Range filters;
  };

  HWY_INLINE Target target_of(const WinogradTile& first, int64_t run, Range filters) const {
    const Window& window = direct_.window;
    const int64_t pixel = (first.image * window.y.output + first.y) * window.x.output + first.x;
    return {pixel * direct_.output_stride + filters.begin, window.x.output * direct_.output_stride,
            std::min<int64_t>(kSide, window.y.output - first.y),
            std::min(run * kSide, window.x.output - first.x), filters};
  }

  HWY_INLINE void prefetch_output(const Target& target) const {
    for (int64_t line = 0; line < target.lines; ++line) {
      const int64_t corner = target.corner + line * target.line_stride;
      for (const float* data : {static_cast<const float*>(operands_.output), operands_.epilogue.addend}) {
        if (data)
          prefetch_rows<kSecondLevel>(data + corner, direct_.output_stride, target.pixels,
                                      target.filters.size());
      }
    }
  }

  void finish_lines(const Target& target, const float* sums, int64_t line_floats) const {
    const int64_t width = round_up(target.filters.size(), kLanes);
    for (int64_t line = 0; line < target.lines; ++line) {
      const int64_t corner = target.corner + line * target.line_stride;
      finish({sums + line * line_floats, width, operands_.output + corner, direct_.output_stride,
              target.pixels, target.filters.size()},
             operands_.epilogue.from(corner, target.filters.begin));
    }
  }

  // The products are no longer needed, so their memory holds the direct weights and a copy of one patch.
  HWY_NOINLINE void convolve_directly(int64_t panel, bool safe_weights, float* sums) const {
    const WindowAxis axis{.input = kSpan, .output = kSide, .taps = 3, .stride = kStride};
    const PackedLayout layout = direct_.layout.only(panel);
    const Convolution convolution{
        {1, axis, axis}, layout, round_up(channels_, kLanes), layout.padded_width(0)};
    pack_panel(direct_.layout, operands_.weights, panel, products_);
    float* pixels = products_ + layout.size();
    HWY_ALIGN float spare[kPositions * kLanes];
    for (int64_t i = 0; i < count_; ++i) {
      if (safe_weights && tiles_[i].is_safe) continue;
      for (int64_t channel = 0; channel < channels_; channel += kLanes) {
        const Patch patch = reader_.patch_of(tiles_[i], channel, spare);
        for (int pixel = 0; pixel < kPositions; ++pixel) {
          hn::Store(patch.at(pixel / kSpan, pixel % kSpan), kFloats,
                    pixels + pixel * convolution.input_stride + channel);
        }
      }
      convolve(convolution, pixels, products_, {}, sums, {0, kSide * kSide}, {0, 1});
      finish_lines(target_of(tiles_[i], 1, direct_.layout.filters_of(panel)), sums,
                   kSide * convolution.output_stride);
    }
  }

  const Convolution& direct_;
  const WinogradOperands& operands_;
  TileReader<kSide, kStride> reader_;
  int64_t channels_;
  int64_t count_;
  int64_t input_stride_;
  float* inputs_;    // [position][chunk][tile][channel in chunk]
  float* products_;  // [position][tile][filter of one panel]
  WinogradTile tiles_[kMostBandTiles];
};

template <int kSide, int kStride>
void convolve_in_bands(const Winograd& winograd, const WinogradOperands& operands, Range tiles,
                       Range panels) {
  const int64_t usual = winograd.band_tiles();
  for (Range part{tiles.begin, tiles.begin}; part.end < tiles.end;) {
    // A remainder that is too small for a band of its own joins the last one.
    part = {part.end, tiles.end - part.end < usual * 3 / 2 ? tiles.end : part.end + usual};
    const TileBand<kSide, kStride> band(winograd, operands, part);
    for (int64_t panel = panels.begin; panel < panels.end; ++panel) {
      band.convolve_panel(panel, operands.transformed + (panel - panels.begin) * winograd.panel_size(),
                          panel + 1 == panels.end);
    }
  }
}

}  // namespace

void convolve_tiles(const Winograd& winograd, const WinogradOperands& operands, Range tiles, Range panels) {
  if (tiles.size() == 0 || panels.size() == 0) return;
  if (winograd.stride() == 2) return convolve_in_bands<2, 2>(winograd, operands, tiles, panels);
  if (winograd.side == 2) return convolve_in_bands<2, 1>(winograd, operands, tiles, panels);
  convolve_in_bands<4, 1>(winograd, operands, tiles, panels);
}

}  // namespace nnferry::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace nnferry::kernels {

void convolve_winograd(const Winograd& winograd, const WinogradOperands& operands, Range tiles,
                       Range panels) {
  NNFERRY_DISPATCH(convolve_tiles)(winograd, operands, tiles, panels);
}

}  // namespace nnferry::kernels
#endif
