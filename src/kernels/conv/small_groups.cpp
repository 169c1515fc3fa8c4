// A vector holds several groups, and each lane picks the channels of its own group out of a vector of inputs.
#include <algorithm>

#include "kernels/conv/channelwise.h"
#include "kernels/simd/targets.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/conv/small_groups.cpp"
#include <hwy/foreach_target.h>

#include "kernels/gemm/tile-inl.h"
#include "kernels/simd/math-inl.h"

HWY_BEFORE_NAMESPACE();
namespace nnferry::kernels::HWY_NAMESPACE {
namespace {

constexpr int kGroupPixels = kTileVectors == 4 ? 7 : 5;

// Computes kPixels pixels from `first` on for `count` groups. The pointers are at the first of those groups,
// and at the image and the line of the output.
HWY_INLINE void convolve_group_tile(const SmallGroups& op, const int32_t* group_starts, const float* input,
                                    const float* weights, float* output, int64_t y, int64_t first,
                                    int64_t count) {
  const Window& window = op.window;
  const int64_t input_stride = op.groups * op.channels;
  const int64_t output_stride = op.groups * op.filters;
  const auto starts = hn::LoadU(math::kIntegers, group_starts);
  Vector sums[kGroupPixels];
  for (Vector& sum : sums) sum = hn::Zero(kFloats);
  const Range rows = window.y.taps_inside(y);
  for (int64_t row = rows.begin; row < rows.end; ++row) {
    const float* line =
        input + (window.y.origin(y) + row * window.y.dilation) * window.x.input * input_stride;
    const float* tap_weights = weights + row * window.x.taps * op.channels * output_stride;
    for (int64_t tap = 0; tap < window.x.taps; ++tap) {
      Vector pixels[kGroupPixels];
#pragma GCC unroll 7
      for (int i = 0; i < kGroupPixels; ++i) {
        const int64_t x = window.x.origin(first + i) + tap * window.x.dilation;
        pixels[i] = inside(x, window.x.input) ? load(line + x * input_stride, count * op.channels)
                                              : hn::Zero(kFloats);
      }
      for (int32_t channel = 0; channel < op.channels; ++channel, tap_weights += output_stride) {
        const auto lanes = hn::IndicesFromVec(kFloats, hn::Add(starts, hn::Set(math::kIntegers, channel)));
        const Vector weight = load(tap_weights, count * op.filters);
#pragma GCC unroll 7
        for (int i = 0; i < kGroupPixels; ++i)
          sums[i] = hn::MulAdd(hn::TableLookupLanes(pixels[i], lanes), weight, sums[i]);
      }
    }
  }
#pragma GCC unroll 7
  for (int i = 0; i < kGroupPixels; ++i) {
    if (first + i < window.x.output) store(sums[i], output + (first + i) * output_stride, count * op.filters);
  }
}

}  // namespace

void small_group_lines(const SmallGroups op, const float* input, const float* weights,
                       const Epilogue& epilogue, float* output, Range lines) {
  const Window& window = op.window;
  const int64_t per_vector = kLanes / std::max(op.channels, op.filters);
  int32_t group_starts[kLanes];
  for (int64_t lane = 0; lane < kLanes; ++lane) {
    group_starts[lane] = static_cast<int32_t>(std::min(lane / op.filters, per_vector - 1) * op.channels);
  }
  const int64_t stride = op.groups * op.filters;
  for (int64_t line = lines.begin; line < lines.end; ++line) {
    const float* image =
        input + line / window.y.output * window.y.input * window.x.input * op.groups * op.channels;
    const int64_t y = line % window.y.output;
    const int64_t offset = line * window.x.output * stride;
    float* to = output + offset;
    for (int64_t first = 0; first < window.x.output; first += kGroupPixels) {
      for (int64_t group = 0; group < op.groups; group += per_vector) {
        convolve_group_tile(op, group_starts, image + group * op.channels, weights + group * op.filters,
                            to + group * op.filters, y, first, std::min(per_vector, op.groups - group));
      }
    }
    finish({to, stride, to, stride, window.x.output, stride}, epilogue.from(offset, 0));
  }
}

}  // namespace nnferry::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace nnferry::kernels {

void convolve_small_groups(const SmallGroups& convolution, const float* input, const float* weights,
                           const Epilogue& epilogue, float* output, Range lines) {
  NNFERRY_DISPATCH(small_group_lines)(convolution, input, weights, epilogue, output, lines);
}

}  // namespace nnferry::kernels
#endif
