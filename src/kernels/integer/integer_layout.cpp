#include "kernels/integer/integer_layout.h"

#include <algorithm>
#include <utility>

#include "kernels/conv/convolution.h"
#include "kernels/conv/window_part.h"
#include "kernels/simd/float_buffer.h"
#include "kernels/simd/processor.h"

namespace nnferry::kernels {
namespace {

// Hands out scratch memory after the terms, in whole cache lines.
class ScratchCursor {
 public:
  explicit ScratchCursor(const IntegerFilters& filters)
      : end_(kTermRows * filter_row(filters) * kWordBytes) {}

  int64_t take(int64_t bytes) { return std::exchange(end_, end_ + in_cache_lines(bytes)); }
  int64_t end() const { return end_; }

 private:
  int64_t end_;
};

int64_t depthwise_layers(const IntegerFilters& filters) {
  return divide_up(filters.depthwise_rows, filters.numbers_per_word());
}

int64_t winograd_tiles(const Window& window) {
  constexpr int64_t kSide = IntegerWinogradScratch::kSide;
  return window.images * divide_up(window.y.output, kSide) * divide_up(window.x.output, kSide);
}

// An odd number of cache lines, so that the points of a tile do not compete for one set of the cache.
int64_t point_stride(int64_t words) {
  return (divide_up(words, kFloatsPerCacheLine) | 1) * kFloatsPerCacheLine;
}

}  // namespace

bool prefers_signed_inputs() {
  return planned_processor().vectors == VectorSet::kNeon && dot_products().bytes;
}

// A depthwise weight minus its zero point may not fit a byte.
int64_t IntegerFilters::numbers_per_word() const {
  const bool uses_dot = dot_products().bytes && !(is_depthwise() && have_zero_points);
  return uses_dot || excess_weights ? 4 : 2;
}

// Sums are finished at once, so there is a single block.
PackedLayout IntegerFilters::layout() const {
  const TileShape tile = tile_shape();
  const int64_t words = divide_up(channels, numbers_per_word());
  return {filters, words, taps, tile.lanes, tile.columns, words};
}

int64_t IntegerFilters::packed_size() const {
  if (is_depthwise())
    return (kHeaderRows + depthwise_layers(*this) * taps / depthwise_rows) * filter_row(*this);
  return excess_offset(*this) + (excess_weights > 0 ? layout().panels() + 1 + *excess_weights : 0);
}

int64_t excess_offset(const IntegerFilters& filters) {
  const int64_t ones =
      filters.have_zero_points ? layout_of_ones(filters).size() * filters.numbers_per_word() : 0;
  return divide_up(group_offset(filters, filters.groups) + ones, kWordBytes);
}

int64_t filter_row(const IntegerFilters& filters) {
  return round_up(filters.all_filters(), kFloatsPerCacheLine) + kFloatsPerCacheLine;
}

int64_t group_offset(const IntegerFilters& filters, int64_t group) {
  return kHeaderRows * filter_row(filters) * kWordBytes +
         group * filters.layout().size() * filters.numbers_per_word();
}

PackedLayout layout_of_ones(const IntegerFilters& filters) {
  PackedLayout layout = filters.layout();
  layout.filters = 1;
  return layout;
}

void IntegerProduct::set_window(const Window& image) {
  window = image;
  if (weights.is_depthwise() || input_is_planar) return;
  if (Convolution{image}.is_pointwise()) window = Window::over_rows(image.output_pixels());
  if (window.y.input == 1 && window.y.output == 1 && window.y.taps == 1) std::swap(window.y, window.x);
}

// Costs count the products of a channel and a filter.
bool IntegerProduct::uses_winograd() const {
  constexpr int64_t kCostOfATile = 54;
  constexpr int64_t kCostOfTransformingWeights = 175;
  return weights.takes_winograd && kCostOfATile * winograd_tiles(window) + kCostOfTransformingWeights <
                                       weights.taps * window.output_pixels();
}

int64_t IntegerProduct::scratch_bytes() const {
  if (uses_winograd()) return IntegerWinogradScratch(*this).size;
  return weights.is_depthwise() ? DepthwiseScratch(*this).size : DenseScratch(*this).size;
}

DenseScratch::DenseScratch(const IntegerProduct& product) {
  // Each band reads all weights, so it has enough pixels to be worth that, and more while it fits the cache.
  constexpr int64_t kLeastPixels = 240;
  constexpr int64_t kBandBytes = 128 * 1024;
  const WindowAxis& y = product.window.y;
  const WindowAxis& x = product.window.x;
  const int64_t group_words = product.weights.layout().channels;
  const int64_t pixel_bytes = product.weights.groups * group_words * kWordBytes;
  // With padding in memory, the tiles at the ends of a line read runs of taps like all others.
  const bool has_margins = x.pad_begin + x.pad_end <= x.input;
  margin = has_margins ? x.pad_begin : 0;
  line_pixels = margin + x.input + (has_margins ? x.pad_end : 0);
  const int64_t cached_lines = kBandBytes / (line_pixels * pixel_bytes) / y.stride;
  lines = std::min(std::max(divide_up(kLeastPixels, x.output), cached_lines), y.output);

  ScratchCursor cursor(product.weights);
  padding = cursor.take(pixel_bytes);
  input_sums = cursor.take(product.weights.have_zero_points ? lines * x.output * kWordBytes : 0);
  words = cursor.take(most_inputs_under(y, lines) * line_pixels * pixel_bytes);
  size = cursor.end();
}

IntegerWinogradScratch::IntegerWinogradScratch(const IntegerProduct& product) {
  // Each band transforms all weights, which takes as long as multiplying two tiles.
  constexpr int64_t kBandTiles = 54;
  const int64_t panel_width = product.weights.layout().panel_width;
  tiles = std::min(winograd_tiles(product.window), kBandTiles);
  pairs = divide_up(product.weights.channels, 2);
  input_words = point_stride(pairs);
  weight_words = point_stride(std::min(pairs, kBlockWords) * panel_width);
  sum_words = point_stride(tiles * panel_width);

  ScratchCursor cursor(product.weights);
  padding = cursor.take(product.weights.channels);
  inputs = cursor.take(tiles * kPoints * input_words * kWordBytes);
  weights = cursor.take(kPoints * weight_words * kWordBytes);
  sums = cursor.take(kPoints * sum_words * kWordBytes);
  size = cursor.end();
}

DepthwiseScratch::DepthwiseScratch(const IntegerProduct& product) {
  constexpr int64_t kStripWords = 5 * 1024;  // they stay in the first-level cache
  const WindowAxis& x = product.window.x;
  const int64_t channels = product.weights.groups;
  layers = depthwise_layers(product.weights);
  const int64_t tiles = divide_up(x.output, kTilePixels);
  const int64_t cached_tiles = kStripWords / (kTilePixels * channels * layers * x.stride);
  const int64_t strips = divide_up(tiles, std::max<int64_t>(cached_tiles, 1));
  pixels = divide_up(tiles, strips) * kTilePixels;
  span = (pixels - 1) * x.stride + reach_of(x);
  layer_words = round_up(span * channels, kFloatsPerCacheLine) + kFloatsPerCacheLine;

  ScratchCursor cursor(product.weights);
  padding = cursor.take(span * channels);
  words = cursor.take(layers * layer_words * kWordBytes);
  size = cursor.end();
}

}  // namespace nnferry::kernels
