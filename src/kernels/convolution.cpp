#include "kernels/convolution.h"

#include <algorithm>

#include "kernels/float_buffer.h"
#include "kernels/targets.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/convolution.cpp"
#include <hwy/foreach_target.h>

#include "kernels/vector-inl.h"

HWY_BEFORE_NAMESPACE();
namespace nnferry::kernels::HWY_NAMESPACE {
namespace {

// The sums, a row of weights and one input must fit the 32 registers of AVX-512 and NEON, or the 16 of
// others.
constexpr int kTileRows = 6;
constexpr int kTileVectors = HWY_TARGET == HWY_AVX3 || HWY_ARCH_ARM_A64 ? 4 : 2;
constexpr int64_t kTileColumns = kTileVectors * kLanes;

// A band is the output pixels that meet all panels while their inputs stay in the second-level cache.
constexpr int64_t kBandRows = 40 * kTileRows;
constexpr int64_t kBandInputFloats = 100 * 1024;

// A larger output does not stay in the second-level cache.
constexpr int64_t kCachedOutputFloats = 256 * 1024;

// What a tap in the padding reads.
constexpr float kZeros[kBlockDepth] = {};

// Where the first tap of an output pixel falls.
struct Origin {
  int64_t y;
  int64_t x;
  int64_t offset;
};

// One block of weights applied to a few output pixels.
struct Tile {
  const Convolution* convolution;
  const float* input;  // at the block's first channel
  int64_t channels;
  const float* weights;
  const Origin* origins;
  // Weights that will be needed next. Fetching a little with every step hides the latency of main memory.
  const char* prefetch;
  int64_t prefetch_step;
};

HWY_INLINE bool inside(int64_t position, int64_t size) {
  return static_cast<uint64_t>(position) < static_cast<uint64_t>(size);
}

// How many neighbouring taps can be read as one run of floats. It matters where pixels have few channels.
HWY_INLINE int64_t taps_per_run(const Tile& tile, int rows) {
  const WindowAxis& x = tile.convolution->window.x;
  const bool adjacent = x.dilation == 1 && tile.channels == tile.convolution->input_stride;
  if (x.taps == 1 || !adjacent || x.taps * tile.channels > kBlockDepth) return 1;
  for (int row = 0; row < rows; ++row) {
    if (tile.origins[row].x < 0 || tile.origins[row].x + x.taps > x.input) return 1;
  }
  return x.taps;
}

// The micro-kernel. g++ keeps the sums in registers only if every loop over them is unrolled.
template <int kRows, int kVectors>
HWY_NOINLINE void multiply_tile(const Tile& tile, float* HWY_RESTRICT result) {
  Vector sums[kRows * kVectors];
#pragma GCC unroll 24
  for (int i = 0; i < kRows * kVectors; ++i) sums[i] = hn::Zero(kFloats);

  const Window& window = tile.convolution->window;
  const int64_t run_taps = taps_per_run(tile, kRows);
  const int64_t run_length = run_taps * tile.channels;
  const float* weights = tile.weights;
  const char* prefetch = tile.prefetch;
  for (int64_t tap_y = 0; tap_y < window.y.taps; ++tap_y) {
    for (int64_t tap_x = 0; tap_x < window.x.taps; tap_x += run_taps) {
      const int64_t dy = tap_y * window.y.dilation;
      const int64_t dx = tap_x * window.x.dilation;
      const int64_t tap_offset = (dy * window.x.input + dx) * tile.convolution->input_stride;
      const float* runs[kRows];
#pragma GCC unroll 6
      for (int row = 0; row < kRows; ++row) {
        const Origin& origin = tile.origins[row];
        const bool in_image = inside(origin.y + dy, window.y.input) && inside(origin.x + dx, window.x.input);
        runs[row] = in_image ? tile.input + (origin.offset + tap_offset) : kZeros;
      }
      for (int64_t k = 0; k < run_length; ++k, weights += kVectors * kLanes, prefetch += tile.prefetch_step) {
        __builtin_prefetch(prefetch, /*write=*/0, /*second-level cache*/ 2);
        Vector filters[kVectors];
#pragma GCC unroll 4
        for (int v = 0; v < kVectors; ++v) filters[v] = hn::Load(kFloats, weights + v * kLanes);
#pragma GCC unroll 6
        for (int row = 0; row < kRows; ++row) {
          const Vector x = hn::Set(kFloats, runs[row][k]);
#pragma GCC unroll 4
          for (int v = 0; v < kVectors; ++v) {
            sums[row * kVectors + v] = hn::MulAdd(x, filters[v], sums[row * kVectors + v]);
          }
        }
      }
    }
  }
#pragma GCC unroll 24
  for (int i = 0; i < kRows * kVectors; ++i) hn::Store(sums[i], kFloats, result + i * kLanes);
}

// Calls the micro-kernel that was compiled for exactly this size.
template <int kRows = kTileRows, int kVectors = kTileVectors>
HWY_INLINE void multiply_tile_of(int64_t rows, int64_t vectors, const Tile& tile, float* result) {
  if constexpr (kRows > 1 && kVectors == kTileVectors) {
    if (rows < kRows) return multiply_tile_of<kRows - 1, kVectors>(rows, vectors, tile, result);
  }
  if constexpr (kVectors > 1) {
    if (vectors < kVectors) return multiply_tile_of<kRows, kVectors - 1>(rows, vectors, tile, result);
  }
  multiply_tile<kRows, kVectors>(tile, result);
}

void locate_pixels(const Convolution& convolution, Range pixels, Origin* origins) {
  const Window& window = convolution.window;
  for (int64_t pixel = pixels.begin; pixel < pixels.end;) {
    const int64_t line = pixel / window.x.output;
    const int64_t y = window.y.origin(line % window.y.output);
    const int64_t input_line = line / window.y.output * window.y.input + y;
    for (int64_t column = pixel % window.x.output; column < window.x.output && pixel < pixels.end;
         ++column, ++pixel) {
      const int64_t x = window.x.origin(column);
      *origins++ = {y, x, (input_line * window.x.input + x) * convolution.input_stride};
    }
  }
}

// The first block adds shift and addend, later ones add to the output, and the last one activates.
Epilogue epilogue_of_block(Epilogue epilogue, int64_t block, int64_t blocks, const float* output) {
  if (block > 0) {
    epilogue.shift = nullptr;
    epilogue.addend = output;
  }
  if (block + 1 < blocks) epilogue.activation = {};
  return epilogue;
}

// The epilogue would otherwise wait for each of these lines in turn.
void prefetch_rows(const float* corner, int64_t stride, int64_t rows, int64_t columns) {
  for (int64_t row = 0; row < rows; ++row) {
    for (int64_t column = 0; column < columns; column += kFloatsPerCacheLine) {
      __builtin_prefetch(corner + row * stride + column);
    }
  }
}

struct Band {
  const Convolution& convolution;
  const float* input;
  const float* weights;
  const Epilogue& epilogue;
  float* output;
  Range pixels;
  const Origin* origins;
};

void convolve_block(const Band& band, int64_t panel, int64_t block) {
  const PackedLayout& layout = band.convolution.layout;
  const int64_t stride = band.convolution.output_stride;
  const Range filters = layout.filters_of(panel);
  const Range channels = layout.channels_of(block);
  const int64_t width = layout.padded_width(panel);
  const int64_t depth = layout.taps * channels.size();
  const int64_t tiles = divide_up(band.pixels.size(), kTileRows);
  const bool large_output = band.convolution.window.output_pixels() * stride > kCachedOutputFloats;
  const Epilogue epilogue = epilogue_of_block(band.epilogue, block, layout.blocks(), band.output);

  // The tiles share the fetching of as many floats as this block has, from just behind it.
  const int64_t offset = layout.offset(panel, block);
  const int64_t next = std::min(offset + depth * width, layout.size() - depth * width);
  const int64_t step = std::min(width * sizeof(float) / tiles, kFloatsPerCacheLine * sizeof(float));
  Tile tile{&band.convolution,
            band.input + channels.begin,
            channels.size(),
            band.weights + offset,
            band.origins,
            reinterpret_cast<const char*>(band.weights + next),
            step};

  HWY_ALIGN float sums[kTileRows * kTileColumns];
  for (int64_t index = 0; index < tiles; ++index) {
    const Range rows = band.pixels.part(index, tiles);
    const int64_t corner = rows.begin * stride + filters.begin;
    if (large_output) {
      prefetch_rows(band.output + corner, stride, rows.size(), filters.size());
      if (epilogue.addend) prefetch_rows(epilogue.addend + corner, stride, rows.size(), filters.size());
    }
    multiply_tile_of(rows.size(), width / kLanes, tile, sums);
    finish({sums, width, band.output + corner, stride, rows.size(), filters.size()},
           epilogue.from(corner, filters.begin));
    tile.origins += rows.size();
    tile.prefetch += depth * step;
  }
}

}  // namespace

TileShape target_tile_shape() { return {kTileRows, kTileColumns, kLanes}; }

void convolve_bands(const Convolution& convolution, const float* input, const float* weights,
                    const Epilogue& epilogue, float* output, Range pixels, Range panels) {
  const PackedLayout& layout = convolution.layout;
  const int64_t band_rows = std::clamp(kBandInputFloats / layout.channels, kBandRows / 4, kBandRows);
  const int64_t bands = divide_up(pixels.size(), band_rows);
  Origin origins[kBandRows];
  for (int64_t index = 0; index < bands; ++index) {
    const Band band{convolution, input, weights, epilogue, output, pixels.part(index, bands), origins};
    locate_pixels(convolution, band.pixels, origins);
    for (int64_t panel = panels.begin; panel < panels.end; ++panel) {
      for (int64_t block = 0; block < layout.blocks(); ++block) convolve_block(band, panel, block);
    }
  }
}

}  // namespace nnferry::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace nnferry::kernels {

HWY_EXPORT(target_tile_shape);
HWY_EXPORT(convolve_bands);

TileShape tile_shape() { return HWY_DYNAMIC_DISPATCH(target_tile_shape)(); }

void convolve(const Convolution& convolution, const float* input, const float* packed_weights,
              const Epilogue& epilogue, float* output, Range pixels, Range panels) {
  HWY_DYNAMIC_DISPATCH(convolve_bands)(convolution, input, packed_weights, epilogue, output, pixels, panels);
}

}  // namespace nnferry::kernels
#endif
