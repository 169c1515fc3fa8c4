// The one direct convolution and matrix product, for every format. Highway includes this file once per
// target.
#if defined(NNFERRY_KERNELS_BANDS_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef NNFERRY_KERNELS_BANDS_INL_H
#undef NNFERRY_KERNELS_BANDS_INL_H
#else
#define NNFERRY_KERNELS_BANDS_INL_H
#endif

#include <algorithm>

#include "kernels/conv/pixel_tiles-inl.h"
#include "kernels/simd/gates.h"

HWY_BEFORE_NAMESPACE();
namespace nnferry::kernels::HWY_NAMESPACE {

// A band is a range of output pixels that is computed for all panels while their inputs stay in the
// second-level cache.
constexpr int64_t kBandRows = 40 * kTileRows;
constexpr int64_t kBandInputFloats = 100 * 1024;

// Neighbouring taps are read as one run of words where they can be. It matters where pixels have few
// channels.
inline void find_runs(const Convolution& convolution, int64_t channels, Runs& runs) {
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

template <class Format>
struct WordOperands {
  const float* input;
  const typename Format::Weight* weights;
  const float* padding;        // what a tap outside the image reads: a word for each channel of a block
  bool skips_padding = false;  // if that adds nothing to a sum, whatever the weights are
};

struct Band {
  const Convolution& convolution;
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

template <int kMostVectors, class Tile>
void multiply_short_tile(int64_t rows, int64_t vectors, Tile& tile) {
  multiply_tile<Tile, kTileRows - 2, kMostVectors, 2>(rows, vectors, tile, nullptr);
}

// A compiled model with large images lacks the code of short tiles. If its threads still cut one, its rows
// are computed one by one.
template <int kMostVectors, class Tile>
HWY_INLINE void multiply_pixels(int64_t rows, int64_t vectors, Tile& tile) {
  if (rows >= kTileRows - 1)
    return multiply_tile<Tile, kTileRows, kMostVectors, kTileRows - 1>(rows, vectors, tile, nullptr);
  const auto short_tile = behind_gate<LinkGate::kShortTiles, multiply_short_tile<kMostVectors, Tile>>();
  if (rows > 1 && short_tile) return short_tile(rows, vectors, tile);
  for (int64_t row = 0; row < rows; ++row) multiply_tile<Tile, 1, kMostVectors>(1, vectors, tile, nullptr);
}

template <int kMostVectors, class Format, class Output>
void convolve_block(const Band& band, const WordOperands<Format>& operands, const Output& output,
                    int64_t panel, int64_t block) {
  const Convolution& convolution = band.convolution;
  const PackedLayout& layout = convolution.layout;
  const Range channels = layout.channels_of(block);
  const int64_t width = layout.padded_width(panel);
  const int64_t depth = layout.taps * channels.size();
  const int64_t tiles = divide_up(band.pixels.size(), kTileRows);
  const int64_t pixels = convolution.window.output_pixels();
  const int64_t input_step = convolution.window.x.stride * convolution.input_stride;
  const auto* weights = operands.weights + layout.offset(panel, block);
  Runs runs;
  find_runs(convolution, channels.size(), runs);
  // With few products for each pixel, the arithmetic does not hide the latency of loading it.
  const bool fetches_input =
      panel == 0 && layout.taps == 1 && depth <= kTileColumns && pixels * input_step > kCachedImageFloats;
  Product<Format, Output> product{.convolution = &convolution,
                                  .input = operands.input + channels.begin,
                                  .padding = operands.padding,
                                  .channels = channels.size(),
                                  .weights = weights,
                                  .prefetch = tiles > 1
                                                  ? Prefetch::shared(weights + depth * width, width, tiles)
                                                  : Prefetch::none(weights),
                                  .output = output,
                                  .runs = &runs,
                                  .fetches_input = fetches_input,
                                  .skips_padding = operands.skips_padding};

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
      EvenTile<Format, Output> even{product, first.offset, first.output, input_step,
                                    convolution.output_stride};
      for (int64_t i = 0; i < count; ++i) multiply_pixels<kMostVectors>(rows, width / kLanes, even);
    } else {
      count = 1;
      ScatteredTile<Format, Output> scattered{product, band.origins + pixel};
      multiply_pixels<kMostVectors>(rows, width / kLanes, scattered);
    }
    index += count;
    pixel += count * rows;
  }
  output.finish_band(band.pixels);
}

// The convolution's channels and input stride count words. output_of(panel, block) gives the Output for the
// sums of that block, and its offsets count in the convolution's output stride.
template <class Format, int kMostVectors = kTileVectors, class OutputOf>
void convolve_words(const Convolution& convolution, const WordOperands<Format>& operands, Range pixels,
                    Range panels, const OutputOf& output_of) {
  const PackedLayout& layout = convolution.layout;
  const int64_t band_rows = std::clamp(kBandInputFloats / layout.channels, kBandRows / 4, kBandRows);
  const int64_t bands = divide_up(pixels.size(), band_rows);
  Origin located[kBandRows];
  Origin* origins = convolution.is_pointwise() ? nullptr : located;
  for (int64_t index = 0; index < bands; ++index) {
    const Band band{convolution, pixels.part(index, bands), origins};
    if (origins) locate_pixels(convolution, band.pixels, origins);
    for (int64_t panel = panels.begin; panel < panels.end; ++panel) {
      for (int64_t block = 0; block < layout.blocks(); ++block)
        convolve_block<kMostVectors>(band, operands, output_of(panel, block), panel, block);
    }
  }
}

}  // namespace nnferry::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
