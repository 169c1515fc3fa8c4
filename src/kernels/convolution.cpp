#include "kernels/convolution.h"

#include <algorithm>

#include "kernels/float_buffer.h"
#include "kernels/targets.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/convolution.cpp"
#include <hwy/foreach_target.h>

#include "kernels/tile-inl.h"

HWY_BEFORE_NAMESPACE();
namespace nnferry::kernels::HWY_NAMESPACE {
namespace {

// A band is the output pixels that meet all panels while their inputs stay in the second-level cache.
constexpr int64_t kBandRows = 40 * kTileRows;
constexpr int64_t kBandInputFloats = 100 * 1024;

constexpr int64_t kPixelsAhead = 4 * kTileRows;

// What a tap in the padding reads.
constexpr float kZeros[kBlockDepth] = {};

// Where the first tap of an output pixel falls, and where the pixel goes.
struct Origin {
  int64_t z;
  int64_t y;
  int64_t x;
  int64_t offset;
  int64_t output;
  bool is_inside;  // with all of its taps
};

// One block of weights applied to a few output pixels.
struct Tile {
  const Convolution* convolution;
  const float* input;  // at the block's first channel
  int64_t channels;
  const float* weights;
  const Origin* origins;
  Prefetch prefetch;

  // How many neighbouring taps can be read as one run of floats. It matters where pixels have few channels.
  HWY_INLINE int64_t taps_per_run(int rows) const {
    const WindowAxis& x = convolution->window.x;
    const bool adjacent = x.dilation == 1 && channels == convolution->input_stride;
    if (x.taps == 1 || !adjacent || x.taps * channels > kBlockDepth) return 1;
    for (int row = 0; row < rows; ++row) {
      if (origins[row].x < 0 || origins[row].x + x.taps > x.input) return 1;
    }
    return x.taps;
  }

  HWY_INLINE bool in_image(const Origin& origin, int64_t dz, int64_t dy, int64_t dx) const {
    const Window& window = convolution->window;
    return origin.is_inside || (inside(origin.y + dy, window.y.input) && inside(origin.x + dx, window.x.input) &&
                                inside(origin.z + dz, convolution->z.input));
  }

  template <int kRows, int kVectors>
  HWY_NOINLINE void multiply(float* HWY_RESTRICT result) {
    const WindowAxis& z = convolution->z;
    const WindowAxis& y = convolution->window.y;
    const WindowAxis& x = convolution->window.x;
    const int64_t run_taps = taps_per_run(kRows);
    const int64_t run_length = run_taps * channels;
    const float* run_weights = weights;
    Prefetch ahead = prefetch;
    Sums<kRows, kVectors> sums;
    sums.clear();
    for (int64_t dz = 0; dz < z.taps * z.dilation; dz += z.dilation) {
      for (int64_t dy = 0; dy < y.taps * y.dilation; dy += y.dilation) {
        for (int64_t dx = 0; dx < x.taps * x.dilation; dx += run_taps * x.dilation) {
          const int64_t tap_offset = ((dz * y.input + dy) * x.input + dx) * convolution->input_stride;
          const float* runs[kRows];
#pragma GCC unroll 6
          for (int row = 0; row < kRows; ++row) {
            runs[row] = in_image(origins[row], dz, dy, dx) ? input + (origins[row].offset + tap_offset) : kZeros;
          }
          sums.add(runs, run_length, run_weights, ahead);
          run_weights += run_length * kVectors * kLanes;
        }
      }
    }
    sums.store_to(result);
    prefetch = ahead;
  }
};

bool spans_inside(const WindowAxis& axis, int64_t origin) {
  return origin >= 0 && origin + (axis.taps - 1) * axis.dilation < axis.input;
}

void locate_pixels(const Convolution& convolution, Range pixels, Origin* origins) {
  const Window& window = convolution.window;
  const int64_t dense_line = window.x.output * convolution.output_stride;
  const int64_t dense_slice = window.y.output * dense_line;
  const auto spacing = convolution.spacing.value_or(
      Convolution::Spacing{dense_line, dense_slice, convolution.z.output * dense_slice});
  for (int64_t pixel = pixels.begin; pixel < pixels.end;) {
    const int64_t line = pixel / window.x.output % window.y.output;
    const int64_t image = pixel / window.x.output / window.y.output;
    const int64_t slice = image % convolution.z.output;
    const int64_t volume = image / convolution.z.output;
    const int64_t z = convolution.z.origin(slice);
    const int64_t y = window.y.origin(line);
    const int64_t input_line = (volume * convolution.z.input + z) * window.y.input + y;
    const int64_t output = volume * spacing.volume + slice * spacing.slice + line * spacing.line;
    const bool line_inside = spans_inside(convolution.z, z) && spans_inside(window.y, y);
    for (int64_t column = pixel % window.x.output; column < window.x.output && pixel < pixels.end;
         ++column, ++pixel) {
      const int64_t x = window.x.origin(column);
      *origins++ = {z, y, x, (input_line * window.x.input + x) * convolution.input_stride,
                    output + column * convolution.output_stride, line_inside && spans_inside(window.x, x)};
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
  const Window& window = band.convolution.window;
  const int64_t stride = band.convolution.output_stride;
  const Range filters = layout.filters_of(panel);
  const Range channels = layout.channels_of(block);
  const int64_t width = layout.padded_width(panel);
  const int64_t depth = layout.taps * channels.size();
  const int64_t tiles = divide_up(band.pixels.size(), kTileRows);
  const bool large_output = window.output_pixels() * stride > kCachedImageFloats;
  const int64_t input_step = window.x.stride * band.convolution.input_stride;
  // With few products for each pixel, the arithmetic does not hide the wait for it.
  const bool streams_input = panel == 0 && layout.taps == 1 && depth <= kTileColumns &&
                             window.output_pixels() * input_step > kCachedImageFloats;
  const Epilogue epilogue = epilogue_of_block(band.epilogue, block, layout.blocks(), band.output);

  const float* weights = band.weights + layout.offset(panel, block);
  Tile tile{&band.convolution, band.input + channels.begin, channels.size(), weights, band.origins,
            Prefetch::shared(weights + depth * width, width, tiles)};

  HWY_ALIGN float sums[kTileRows * kTileColumns];
  const int64_t shorter_rows = band.pixels.size() / tiles;
  const int64_t longer_tiles = band.pixels.size() % tiles;
  for (int64_t index = 0; index < tiles; ++index) {
    const int64_t rows = shorter_rows + (index < longer_tiles ? 1 : 0);
    // The rows that are known to lie at even distances in the output.
    const bool in_one_line = tile.origins[rows - 1].x - tile.origins[0].x == (rows - 1) * window.x.stride;
    const int64_t even_rows = !band.convolution.spacing || in_one_line ? rows : 1;
    if (large_output) {
      const int64_t corner = tile.origins->output + filters.begin + kPixelsAhead * stride;
      prefetch_rows(band.output + corner, stride, rows, filters.size());
      if (epilogue.addend) prefetch_rows(epilogue.addend + corner, stride, rows, filters.size());
    }
    if (streams_input) {
      prefetch_rows(tile.input + tile.origins->offset + kPixelsAhead * input_step, input_step, rows, channels.size());
    }
    multiply_tile(rows, width / kLanes, tile, sums);
    for (int64_t row = 0; row < rows; row += even_rows) {
      const int64_t corner = tile.origins[row].output + filters.begin;
      finish({sums + row * width, width, band.output + corner, stride, even_rows, filters.size()},
             epilogue.from(corner, filters.begin));
    }
    tile.origins += rows;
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
