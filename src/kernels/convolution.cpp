#include "kernels/convolution.h"

#include <algorithm>

#include "kernels/few_filters.h"
#include "kernels/float_buffer.h"
#include "kernels/origins.h"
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

// One block of weights applied to a few output pixels.
struct Tile {
  const Convolution* convolution;
  const float* input;  // at the block's first channel
  int64_t channels;
  const float* weights;
  const Origin* origins;
  Prefetch prefetch;
  // Both at the panel's first filter. With an output, the sums go there straight from the registers.
  const Epilogue* epilogue;
  float* output;
  int64_t filters;
  int64_t run_taps;  // that lie side by side where a line of taps is inside the image

  HWY_INLINE bool in_image(const Origin& origin, int64_t dz, int64_t dy, int64_t dx) const {
    const Window& window = convolution->window;
    return inside(origin.y + dy, window.y.input) && inside(origin.x + dx, window.x.input) &&
           inside(origin.z + dz, convolution->z.input);
  }

  template <int kRows, int kVectors>
  HWY_INLINE void add_taps(Sums<kRows, kVectors>& sums, Prefetch& ahead) const {
    const WindowAxis& z = convolution->z;
    const WindowAxis& y = convolution->window.y;
    const WindowAxis& x = convolution->window.x;
    bool all_inside = true;
    for (int row = 0; row < kRows; ++row) all_inside &= origins[row].is_inside;
    if (all_inside && convolution->layout.taps == 1) {
      const float* pixels[kRows];
      for (int row = 0; row < kRows; ++row) pixels[row] = input + origins[row].offset;
      return sums.add(pixels, channels, weights, ahead);
    }
    const int64_t taps = all_inside ? run_taps : 1;
    const float* run_weights = weights;
    for (int64_t dz = 0; dz < z.taps * z.dilation; dz += z.dilation) {
      for (int64_t dy = 0; dy < y.taps * y.dilation; dy += y.dilation) {
        for (int64_t dx = 0; dx < x.taps * x.dilation; dx += taps * x.dilation) {
          const int64_t tap_offset = ((dz * y.input + dy) * x.input + dx) * convolution->input_stride;
          const float* runs[kRows];
#pragma GCC unroll 6
          for (int row = 0; row < kRows; ++row) {
            const bool is_read = HWY_LIKELY(all_inside) || in_image(origins[row], dz, dy, dx);
            runs[row] = is_read ? input + (origins[row].offset + tap_offset) : kZeros;
          }
          sums.add(runs, taps * channels, run_weights, ahead);
          run_weights += taps * channels * kVectors * kLanes;
        }
      }
    }
  }

  // As `finish` does it.
  template <int kRows, int kVectors>
  HWY_INLINE void finish_in_registers(Sums<kRows, kVectors>& tile) const {
    const Epilogue terms = *epilogue;
    float* const to = output;
    const int64_t count = kVectors == 1 ? filters : kLanes;
    int64_t rows[kRows];
    for (int row = 0; row < kRows; ++row) rows[row] = origins[row].output;
#pragma GCC unroll 24
    for (int i = 0; i < kRows * kVectors; ++i) {
      const int64_t filter = i % kVectors * kLanes;
      const int64_t offset = rows[i / kVectors] + filter;
      Vector x = tile.sums[i];
      if (terms.shift) x = hn::Add(x, load(terms.shift + filter, count));
      if (terms.addend) x = hn::Add(x, load(terms.addend + offset, count));
      if (terms.activation.kind == Activation::Kind::kClip)
        x = activate<Activation::Kind::kClip>(x, terms, filter, kLanes);
      store(x, to + offset, count);
    }
  }

  template <int kRows, int kVectors>
  HWY_NOINLINE void multiply(float* HWY_RESTRICT result) {
    Prefetch ahead = prefetch;
    Sums<kRows, kVectors> sums;
    sums.clear();
    add_taps(sums, ahead);
    prefetch = ahead;
    if (output) return finish_in_registers(sums);
    sums.store_to(result);
  }
};

// How many neighbouring taps can be read as one run of floats. It matters where pixels have few channels.
int64_t taps_per_run(const Convolution& convolution, int64_t channels) {
  const WindowAxis& x = convolution.window.x;
  return x.dilation == 1 && channels == convolution.input_stride ? x.taps : 1;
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
  const Epilogue of_panel = epilogue.from(filters.begin, filters.begin);
  const Activation::Kind kind = epilogue.activation.kind;
  const bool in_registers = (width == filters.size() || width == kLanes) &&
                            (kind == Activation::Kind::kNone || kind == Activation::Kind::kClip);
  Tile tile{.convolution = &band.convolution,
            .input = band.input + channels.begin,
            .channels = channels.size(),
            .weights = weights,
            .origins = band.origins,
            .prefetch = Prefetch::shared(weights + depth * width, width, tiles),
            .epilogue = &of_panel,
            .output = in_registers ? band.output + filters.begin : nullptr,
            .filters = filters.size(),
            .run_taps = taps_per_run(band.convolution, channels.size())};

  HWY_ALIGN float sums[kTileRows * kTileColumns];
  const int64_t shorter_rows = band.pixels.size() / tiles;
  const int64_t longer_tiles = band.pixels.size() % tiles;
  for (int64_t index = 0; index < tiles; ++index) {
    const int64_t rows = shorter_rows + (index < longer_tiles ? 1 : 0);
    if (large_output) {
      const int64_t corner = tile.origins->output + filters.begin + kPixelsAhead * stride;
      prefetch_rows(band.output + corner, stride, rows, filters.size());
      if (epilogue.addend && epilogue.addend != band.output)
        prefetch_rows(epilogue.addend + corner, stride, rows, filters.size());
    }
    if (streams_input) {
      prefetch_rows(tile.input + tile.origins->offset + kPixelsAhead * input_step, input_step, rows,
                    channels.size());
    }
    multiply_tile(rows, width / kLanes, tile, sums);
    const int64_t even_rows = band.convolution.spacing ? 1 : rows;
    for (int64_t row = 0; !in_registers && row < rows; row += even_rows) {
      const int64_t offset = tile.origins[row].output;
      finish({sums + row * width, width, band.output + filters.begin + offset, stride, even_rows,
              filters.size()},
             of_panel.from(offset, 0));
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
  if (convolution.layout.by_filter || convolution.is_depthwise) {
    return convolve_few_filters(convolution, input, packed_weights, epilogue, output, pixels, panels);
  }
  HWY_DYNAMIC_DISPATCH(convolve_bands)(convolution, input, packed_weights, epilogue, output, pixels, panels);
}

}  // namespace nnferry::kernels
#endif
