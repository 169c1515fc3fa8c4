// The cost model of Winograd's method: its time and its scratch memory.

#include <algorithm>

#include "kernels/conv/winograd.h"
#include "kernels/simd/float_buffer.h"

namespace nnferry::kernels {
namespace {

// Times are counted in multiply-adds of one vector.
constexpr double kTimeToFetchFloat = 1.0;  // of weights, from main memory
constexpr double kTimeToTransformVector = 12;

bool has_three_adjacent_taps(const WindowAxis& axis) {
  const bool small_padding =
      std::min(axis.pad_begin, axis.pad_end) >= 0 && std::max(axis.pad_begin, axis.pad_end) <= 2;
  return axis.taps == 3 && axis.stride <= 2 && axis.dilation == 1 && small_padding;
}

// Of `matrices` products with `rows` rows each. Fetching the weights overlaps with most of the arithmetic.
double product_time(const PackedLayout& layout, int64_t matrices, int64_t rows) {
  const auto weights =
      static_cast<double>(matrices * layout.channels * round_up(layout.filters, layout.lanes));
  const double arithmetic = weights * static_cast<double>(rows) / static_cast<double>(layout.lanes);
  const double fetching = weights * kTimeToFetchFloat;
  return std::max(arithmetic, fetching) + std::min(arithmetic, fetching) / 4;
}

double time_of(const Winograd& winograd) {
  const PackedLayout& layout = winograd.direct.layout;
  const int64_t vectors = divide_up(layout.channels, layout.lanes) + divide_up(layout.filters, layout.lanes);
  return product_time(layout, winograd.positions(), winograd.tiles()) +
         kTimeToTransformVector * static_cast<double>(winograd.tiles() * winograd.positions() * vectors);
}

}  // namespace

int64_t Winograd::best_side(const Convolution& convolution) {
  const Window& window = convolution.window;
  const bool fits = has_three_adjacent_taps(window.y) && has_three_adjacent_taps(window.x) &&
                    window.y.stride == window.x.stride && convolution.is_flat_and_dense() &&
                    convolution.layout.channels >= kFloatsPerCacheLine;
  if (!fits || convolution.layout.by_filter) return 0;
  const double direct = product_time(convolution.layout, window.taps(), window.output_pixels()) *
                        (convolution.in_bfloat16 ? 0.5 : 1);
  const double by_two = time_of({convolution, 2});
  if (window.x.stride == 2) return by_two < direct ? 2 : 0;
  const double by_four = time_of({convolution, 4});
  if (direct <= std::min(by_two, by_four)) return 0;
  return by_two <= by_four ? 2 : 4;
}

int64_t Winograd::panel_size() const {
  const int64_t weights = positions() * direct.layout.channels * direct.layout.padded_width(0);
  return kFloatsPerCacheLine + round_up(weights, kFloatsPerCacheLine);
}

int64_t Winograd::scratch_size() const {
  const int64_t band = std::min(tiles(), band_tiles() * 3 / 2);
  const int64_t channels = round_up(direct.layout.channels, kFloatsPerCacheLine);
  const int64_t width = direct.layout.padded_width(0);
  // One extra position, because products overwrite the inputs of the position before their own.
  const int64_t inputs = (positions() + 1) * (band * channels + kFloatsPerCacheLine);
  const int64_t products = positions() * (band * width + 2 * kFloatsPerCacheLine);
  const int64_t when_direct = channels * (direct.layout.taps * width + positions());
  return round_up(inputs + std::max(products, when_direct), kFloatsPerCacheLine);
}

}  // namespace nnferry::kernels
