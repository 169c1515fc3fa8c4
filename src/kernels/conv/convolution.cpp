#include "kernels/conv/convolution.h"

#include <algorithm>

#include "kernels/conv/few_filters.h"
#include "kernels/conv/origins.h"
#include "kernels/simd/float_buffer.h"
#include "kernels/simd/targets.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/conv/convolution.cpp"
#include <hwy/foreach_target.h>

#include "kernels/conv/pixel_tiles-inl.h"

HWY_BEFORE_NAMESPACE();
namespace nnferry::kernels::HWY_NAMESPACE {
namespace {

// A band is a range of output pixels that is computed for all panels while their inputs stay in the
// second-level cache.
constexpr int64_t kBandRows = 40 * kTileRows;
constexpr int64_t kBandInputFloats = 100 * 1024;

// Neighbouring taps are read as one run of floats where they can be. It matters where pixels have few
// channels.
void find_runs(const Convolution& convolution, int64_t channels, Runs& runs) {
  const WindowAxis& z = convolution.z;
  const WindowAxis& y = convolution.window.y;
  const WindowAxis& x = convolution.window.x;
  runs.taps = x.dilation == 1 && channels == convolution.input_stride ? x.taps : 1;
  runs.count = 0;
  if (convolution.layout.taps > runs.taps * Runs::kMost) return;
  for (int64_t dz = 0; dz < z.taps * z.dilation; dz += z.dilation) {
    for (int64_t dy = 0; dy < y.taps * y.dilation; dy += y.dilation) {
      for (int64_t dx = 0; dx < x.taps * x.dilation; dx += runs.taps * x.dilation)
        runs.offsets[runs.count++] = ((dz * y.input + dy) * x.input + dx) * convolution.input_stride;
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
  const Origin* origins;  // null for a pointwise convolution, whose pixels are evenly spaced in memory

  Origin origin(int64_t index) const {
    if (origins) return origins[index];
    const int64_t pixel = pixels.begin + index;
    return {.offset = pixel * convolution.input_stride,
            .output = pixel * convolution.output_stride,
            .inside = pixels.end - pixel};
  }
};

void convolve_block(const Band& band, int64_t panel, int64_t block) {
  const Convolution& convolution = band.convolution;
  const PackedLayout& layout = convolution.layout;
  const Range filters = layout.filters_of(panel);
  const Range channels = layout.channels_of(block);
  const int64_t width = layout.padded_width(panel);
  const int64_t depth = layout.taps * channels.size();
  const int64_t tiles = divide_up(band.pixels.size(), kTileRows);
  const int64_t pixels = convolution.window.output_pixels();
  const int64_t input_step = convolution.window.x.stride * convolution.input_stride;
  const float* weights = band.weights + layout.offset(panel, block);
  const Epilogue epilogue = epilogue_of_block(band.epilogue, block, layout.blocks(), band.output);
  Runs runs;
  find_runs(convolution, channels.size(), runs);
  Product product{.convolution = &convolution,
                  .input = band.input + channels.begin,
                  .channels = channels.size(),
                  .weights = weights,
                  .prefetch = Prefetch::shared(weights + depth * width, width, tiles),
                  .epilogue = epilogue.from(filters.begin, filters.begin),
                  .output = band.output + filters.begin,
                  .filters = filters.size(),
                  .runs = &runs,
                  // With few products for each pixel, the arithmetic does not hide the latency of loading it.
                  .fetches_input = panel == 0 && layout.taps == 1 && depth <= kTileColumns &&
                                   pixels * input_step > kCachedImageFloats,
                  .fetches_output = pixels * convolution.output_stride > kCachedImageFloats};

  // The first tiles are a row longer than the others.
  const int64_t shorter_rows = band.pixels.size() / tiles;
  const int64_t longer_tiles = band.pixels.size() % tiles;
  int64_t pixel = 0;
  for (int64_t index = 0; index < tiles;) {
    const int64_t rows = shorter_rows + (index < longer_tiles ? 1 : 0);
    const int64_t alike = (index < longer_tiles ? longer_tiles : tiles) - index;
    const Origin first = band.origin(pixel);
    int64_t count = first.inside >= rows && runs.count > 0 ? std::min(alike, first.inside / rows) : 0;
    if (count > 0) {
      EvenTile even{product, first.offset, first.output, input_step, convolution.output_stride};
      for (int64_t i = 0; i < count; ++i) multiply_tile(rows, width / kLanes, even, nullptr);
    } else {
      count = 1;
      ScatteredTile scattered{product, band.origins + pixel};
      multiply_tile(rows, width / kLanes, scattered, nullptr);
    }
    index += count;
    pixel += count * rows;
  }
}

}  // namespace

TileShape target_tile_shape() { return {kTileRows, kTileColumns, kLanes}; }

void convolve_bands(const Convolution& convolution, const float* input, const float* weights,
                    const Epilogue& epilogue, float* output, Range pixels, Range panels) {
  const PackedLayout& layout = convolution.layout;
  const int64_t band_rows = std::clamp(kBandInputFloats / layout.channels, kBandRows / 4, kBandRows);
  const int64_t bands = divide_up(pixels.size(), band_rows);
  Origin located[kBandRows];
  Origin* origins = convolution.is_pointwise() ? nullptr : located;
  for (int64_t index = 0; index < bands; ++index) {
    const Band band{convolution, input, weights, epilogue, output, pixels.part(index, bands), origins};
    if (origins) locate_pixels(convolution, band.pixels, origins);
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
