#include "kernels/conv/few_filters.h"

#include <algorithm>
#include <span>

#include "kernels/conv/origins.h"
#include "kernels/simd/targets.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/conv/few_filters.cpp"
#include <hwy/foreach_target.h>

#include "kernels/gemm/tile-inl.h"

HWY_BEFORE_NAMESPACE();
namespace nnferry::kernels::HWY_NAMESPACE {
namespace {

constexpr int kFewFilterPixels = kTileVectors;
constexpr int64_t kBandPixels = 16 * kFewFilterPixels;

// Copies the input under a line of taps, with zeros for the padding.
HWY_NOINLINE const float* gather_line(const Convolution& convolution, const float* input,
                                      const Origin& origin, int64_t dz, int64_t dy, float* to) {
  const Window& window = convolution.window;
  const int64_t channels = convolution.layout.channels;
  const bool line_inside =
      inside(origin.z + dz, convolution.z.input) && inside(origin.y + dy, window.y.input);
  for (int64_t tap = 0; tap < window.x.taps; ++tap) {
    const int64_t dx = tap * window.x.dilation;
    const int64_t pixel = (dz * window.y.input + dy) * window.x.input + dx;
    const int64_t offset = origin.offset + pixel * convolution.input_stride;
    const bool in_image = line_inside && inside(origin.x + dx, window.x.input);
    for (int64_t channel = 0; channel < channels; channel += kLanes) {
      const int64_t count = std::min(kLanes, channels - channel);
      const Vector x = in_image ? load(input + offset + channel, count) : hn::Zero(kFloats);
      hn::StoreU(x, kFloats, to + tap * channels + channel);
    }
  }
  return to;
}

// Adds one vector of products, from `k` on, without its first `skipped` lanes.
template <int kFilters>
HWY_INLINE void add_products(Sums<kFewFilterPixels, kFilters>& tile, const float* const* lines,
                             const float* weights, int64_t filter_stride, int64_t k, int64_t skipped) {
  const auto overlap = hn::FirstN(kFloats, skipped);
  Vector inputs[kFewFilterPixels];
#pragma GCC unroll 4
  for (int pixel = 0; pixel < kFewFilterPixels; ++pixel) inputs[pixel] = hn::LoadU(kFloats, lines[pixel] + k);
#pragma GCC unroll 4
  for (int filter = 0; filter < kFilters; ++filter) {
    const Vector weight = hn::LoadU(kFloats, weights + filter * filter_stride + k);
#pragma GCC unroll 4
    for (int pixel = 0; pixel < kFewFilterPixels; ++pixel) {
      Vector& sum = tile.sums[pixel * kFilters + filter];
      const Vector added = hn::MulAdd(inputs[pixel], weight, sum);
      sum = skipped == 0 ? added : hn::IfThenElse(overlap, sum, added);
    }
  }
}

// Writes kPanelFilters floats for each of kPixels pixels.
template <int kFilters>
void multiply_pixels(const Convolution& convolution, const float* input, const float* weights,
                     const Origin* origins, float* result) {
  const WindowAxis& z = convolution.z;
  const WindowAxis& y = convolution.window.y;
  const WindowAxis& x = convolution.window.x;
  const int64_t channels = convolution.layout.channels;
  const int64_t length = x.taps * channels;
  const int64_t filter_stride = convolution.layout.taps * channels;
  const bool adjacent = x.taps == 1 || (x.dilation == 1 && channels == convolution.input_stride);
  float gathered[kFewFilterPixels][kBlockDepth + kLanes];
  Sums<kFewFilterPixels, kFilters> tile;
  tile.clear();
  for (int64_t dz = 0; dz < z.taps * z.dilation; dz += z.dilation) {
    for (int64_t dy = 0; dy < y.taps * y.dilation; dy += y.dilation, weights += length) {
      const int64_t line_offset = (dz * y.input + dy) * x.input * convolution.input_stride;
      const float* lines[kFewFilterPixels];
#pragma GCC unroll 4
      for (int pixel = 0; pixel < kFewFilterPixels; ++pixel) {
        const Origin& origin = origins[pixel];
        const bool in_place =
            origin.is_inside() || (origin.x >= 0 && origin.x + x.taps <= x.input &&
                                   inside(origin.y + dy, y.input) && inside(origin.z + dz, z.input));
        lines[pixel] = HWY_LIKELY(adjacent && in_place)
                           ? input + (origin.offset + line_offset)
                           : gather_line(convolution, input, origin, dz, dy, gathered[pixel]);
      }
      int64_t k = 0;
      for (; k + kLanes <= length; k += kLanes) add_products(tile, lines, weights, filter_stride, k, 0);
      if (k < length) add_products(tile, lines, weights, filter_stride, length - kLanes, k + kLanes - length);
    }
  }
#pragma GCC unroll 16
  for (int i = 0; i < kFewFilterPixels * kFilters; ++i) {
    result[i / kFilters * kPanelFilters + i % kFilters] = hn::GetLane(hn::SumOfLanes(kFloats, tile.sums[i]));
  }
}

// Batches the pixels that are evenly spaced in the output.
void finish_pixels(const Convolution& convolution, std::span<const Origin> origins, Range filters,
                   const float* sums, int64_t width, const Epilogue& epilogue, float* output) {
  const int64_t stride = convolution.output_stride;
  for (int64_t first = 0, end = 1; first < std::ssize(origins); first = end++) {
    while (end < std::ssize(origins) && origins[end].output == origins[end - 1].output + stride) ++end;
    const int64_t corner = origins[first].output + filters.begin;
    finish({sums + first * width, width, output + corner, stride, end - first, filters.size()},
           epilogue.from(corner, filters.begin));
  }
}

// `input` is at the channel of the first of `count` filters, whose weights for each tap lie `width` apart.
HWY_INLINE Vector multiply_channels(const Convolution& convolution, const float* input, const float* weights,
                                    int64_t width, int64_t count, const Origin& origin) {
  const WindowAxis& z = convolution.z;
  const WindowAxis& y = convolution.window.y;
  const WindowAxis& x = convolution.window.x;
  Vector sum = hn::Zero(kFloats);
  for (int64_t dz = 0; dz < z.taps * z.dilation; dz += z.dilation) {
    for (int64_t dy = 0; dy < y.taps * y.dilation; dy += y.dilation) {
      const bool line_inside = inside(origin.z + dz, z.input) && inside(origin.y + dy, y.input);
      for (int64_t dx = 0; dx < x.taps * x.dilation; dx += x.dilation, weights += width) {
        const int64_t offset =
            origin.offset + ((dz * y.input + dy) * x.input + dx) * convolution.input_stride;
        const bool in_image = line_inside && inside(origin.x + dx, x.input);
        sum = hn::MulAdd(in_image ? load(input + offset, count) : hn::Zero(kFloats),
                         hn::Load(kFloats, weights), sum);
      }
    }
  }
  return sum;
}

}  // namespace

void convolve_by_channel(const Convolution& convolution, const float* input, const float* weights,
                         const Epilogue& epilogue, float* output, Range pixels, Range panels) {
  Origin origins[kBandPixels];
  HWY_ALIGN float sums[kBandPixels * kTileColumns];
  for (int64_t first = pixels.begin; first < pixels.end; first += kBandPixels) {
    const int64_t count = std::min(kBandPixels, pixels.end - first);
    locate_pixels(convolution, {first, first + count}, origins);
    for (int64_t panel = panels.begin; panel < panels.end; ++panel) {
      const Range filters = convolution.layout.filters_of(panel);
      const int64_t width = convolution.layout.padded_width(panel);
      const float* of_panel = weights + convolution.layout.offset(panel, 0);
      for (int64_t pixel = 0; pixel < count; ++pixel) {
        for (int64_t i = 0; i < width; i += kLanes) {
          const Vector sum = multiply_channels(convolution, input + filters.begin + i, of_panel + i, width,
                                               std::min(kLanes, filters.size() - i), origins[pixel]);
          hn::Store(sum, kFloats, sums + pixel * width + i);
        }
      }
      finish_pixels(convolution, {origins, origins + count}, filters, sums, width, epilogue, output);
    }
  }
}

void convolve_by_filter(const Convolution& convolution, const float* input, const float* weights,
                        const Epilogue& epilogue, float* output, Range pixels, Range panels) {
  constexpr decltype(&multiply_pixels<1>) kByCount[kPanelFilters] = {multiply_pixels<1>, multiply_pixels<2>,
                                                                     multiply_pixels<3>, multiply_pixels<4>};
  Origin origins[kBandPixels];
  float sums[kBandPixels * kPanelFilters];
  for (int64_t first = pixels.begin; first < pixels.end; first += kBandPixels) {
    const int64_t count = std::min(kBandPixels, pixels.end - first);
    locate_pixels(convolution, {first, first + count}, origins);
    std::fill(origins + count, origins + round_up(count, kFewFilterPixels), origins[0]);
    for (int64_t panel = panels.begin; panel < panels.end; ++panel) {
      const Range filters = convolution.layout.filters_of(panel);
      const float* of_panel = weights + convolution.layout.offset(panel, 0);
      for (int64_t pixel = 0; pixel < count; pixel += kFewFilterPixels) {
        kByCount[filters.size() - 1](convolution, input, of_panel, origins + pixel,
                                     sums + pixel * kPanelFilters);
      }
      finish_pixels(convolution, {origins, origins + count}, filters, sums, kPanelFilters, epilogue, output);
    }
  }
}

}  // namespace nnferry::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace nnferry::kernels {

PackedLayout layout_by_filter(int64_t filters, int64_t channels, int64_t taps) {
  return {filters, channels, taps, 1, kPanelFilters, channels, true};
}

PackedLayout cheapest_layout(int64_t filters, int64_t channels, int64_t lines, int64_t line_taps,
                             bool adjacent) {
  const PackedLayout usual = PackedLayout::choose(filters, channels, lines * line_taps);
  const PackedLayout by_filter = layout_by_filter(filters, channels, usual.taps);
  const int64_t length = line_taps * channels;
  if (!adjacent || length < usual.lanes || length > kBlockDepth ||
      2 * filters > std::max<int64_t>(usual.lanes, 6))
    return usual;
  // For a small window, Winograd's method on the usual layout beats a second panel.
  if (by_filter.panels() > 1 && usual.taps <= 9) return usual;
  // In multiply-adds of one vector.
  constexpr int64_t kTimeToFindLine = 4;
  constexpr int64_t kTimeToSumLanes = 8;
  const int64_t line_time = filters * divide_up(length, usual.lanes) + by_filter.panels() * kTimeToFindLine;
  return lines * line_time + filters * kTimeToSumLanes < lines * length ? by_filter : usual;
}

void convolve_few_filters(const Convolution& convolution, const float* input, const float* weights,
                          const Epilogue& epilogue, float* output, Range pixels, Range panels) {
  (convolution.is_depthwise ? NNFERRY_DISPATCH(convolve_by_channel) : NNFERRY_DISPATCH(convolve_by_filter))(
      convolution, input, weights, epilogue, output, pixels, panels);
}

}  // namespace nnferry::kernels
#endif
