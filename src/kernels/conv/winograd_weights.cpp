// The weight transform of Winograd's method.

#include <algorithm>

#include "kernels/conv/winograd.h"
#include "kernels/simd/float_buffer.h"
#include "kernels/simd/targets.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/conv/winograd_weights.cpp"
#include <hwy/foreach_target.h>

#include "kernels/conv/winograd_matrices-inl.h"
#include "kernels/gemm/tile-inl.h"

HWY_BEFORE_NAMESPACE();
namespace nnferry::kernels::HWY_NAMESPACE {
namespace {

constexpr int64_t kTaps = 9;

// A transformed panel is a cache line whose first float says whether the weights are too large, and then
// [position][channel][filter].
template <class Transform>
void transform_weights(const PackedLayout& layout, const WeightSource& weights, int64_t panel, float* to) {
  constexpr int64_t kChannels = 8;
  const int64_t width = layout.padded_width(panel);
  HWY_ALIGN float packed[kTaps * kChannels * kTileColumns];
  Magnitudes peak = hn::Zero(kBits);
  for (int64_t first = 0; first < layout.channels; first += kChannels) {
    const Range channels{first, std::min(first + kChannels, layout.channels)};
    const int64_t size = channels.size() * width;
    pack_block(weights, layout.filters_of(panel), channels, kTaps, width, packed);
    for (int64_t i = 0; i < kTaps * size; i += kLanes) {
      peak = hn::Max(peak, magnitudes(hn::Load(kFloats, packed + i)));
    }
    for (int64_t i = 0; i < size; i += kLanes) {
      StridedSquare square{packed + i, size, to + kFloatsPerCacheLine + first * width + i,
                           layout.channels * width};
      transform_square<3, Transform::kSpan, Transform::of_weights>(square);
    }
  }
  to[0] = largest(peak) > kLargest ? 1 : 0;
}

}  // namespace

void transform_one_panel(const Winograd& winograd, const WeightSource& weights, int64_t panel, float* to) {
  const PackedLayout& layout = winograd.direct.layout;
  if (winograd.stride() == 2) return transform_weights<Transforms<2, 2>>(layout, weights, panel, to);
  if (winograd.side == 2) return transform_weights<Transforms<2, 1>>(layout, weights, panel, to);
  transform_weights<Transforms<4, 1>>(layout, weights, panel, to);
}

}  // namespace nnferry::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace nnferry::kernels {

void transform_panel(const Winograd& winograd, const WeightSource& weights, int64_t panel,
                     float* transformed) {
  NNFERRY_DISPATCH(transform_one_panel)(winograd, weights, panel, transformed);
}

}  // namespace nnferry::kernels
#endif
