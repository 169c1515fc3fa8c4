// A packed group is three rows with a word for each filter (bias, sum of centered weights, zero point), and
// then [panel][four of the depth][filter in panel][4]. Depthwise weights are the bias and then centered
// floats as [tap][channel].
#include <algorithm>
#include <cstring>

#include "kernels/conv/convolution.h"
#include "kernels/quant/quantized_product.h"

namespace nnferry::kernels {
namespace {

void pack_depthwise(const QuantizedProduct& product, const QuantizedWeights& weights, void* packed) {
  const int64_t width = round_up(product.groups, tile_shape().lanes);
  std::copy_n(weights.bias, product.groups, static_cast<int32_t*>(packed));
  float* by_tap = static_cast<float*>(packed) + width;
  for (int64_t channel = 0; channel < product.groups; ++channel) {
    for (int64_t tap = 0; tap < product.depth(); ++tap) {
      const int32_t weight =
          weights.data[channel * weights.filter_stride + tap] - weights.zero_points[channel];
      by_tap[tap * width + channel] = static_cast<float>(weight);
    }
  }
}

}  // namespace

int64_t QuantizedProduct::packed_size() const {
  const int64_t lanes = tile_shape().lanes;
  if (is_depthwise()) return (1 + depth()) * round_up(groups, lanes);
  return groups * (3 + divide_up(depth(), 4)) * round_up(filters, lanes);
}

void pack_quantized(const QuantizedProduct& product, const QuantizedWeights& weights, void* packed) {
  std::memset(packed, 0, product.packed_size() * sizeof(int32_t));
  if (product.is_depthwise()) return pack_depthwise(product, weights, packed);
  const int64_t width = round_up(product.filters, tile_shape().lanes);
  const int64_t panel_width = QuantizedProduct::panel_width();
  const int64_t quads = divide_up(product.depth(), 4);
  const int64_t taps = product.window.taps();
  for (int64_t filter = 0; filter < product.groups * product.filters; ++filter) {
    int32_t* group = static_cast<int32_t*>(packed) + filter / product.filters * (3 + quads) * width;
    const int64_t column = filter % product.filters;
    const int64_t first = column / panel_width * panel_width;
    const int64_t stride = 4 * std::min(panel_width, width - first);
    auto* to = reinterpret_cast<int8_t*>(group + 3 * width + first * quads + column - first);
    int32_t sum = 0;
    for (int64_t tap = 0, k = 0; tap < taps; ++tap) {
      for (int64_t channel = 0; channel < product.channels; ++channel, ++k) {
        const int8_t weight =
            weights.data[filter * weights.filter_stride + channel * weights.channel_stride + tap];
        to[k / 4 * stride + k % 4] = weight;
        sum += weight - weights.zero_points[filter];
      }
    }
    group[column] = weights.bias[filter];
    group[width + column] = sum;
    group[2 * width + column] = weights.zero_points[filter];
  }
}

}  // namespace nnferry::kernels
