#include "kernels/conv/convolution.h"

#include "kernels/conv/bfloat16.h"
#include "kernels/conv/few_filters.h"
#include "kernels/simd/targets.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/conv/convolution.cpp"
#include <hwy/foreach_target.h>

#include "kernels/conv/bands-inl.h"
#include "kernels/conv/float_output-inl.h"

HWY_BEFORE_NAMESPACE();
namespace nnferry::kernels::HWY_NAMESPACE {

TileShape target_tile_shape() { return {kTileRows, kTileColumns, kLanes}; }

void convolve_bands(const Convolution& convolution, const float* input, const float* weights,
                    const Epilogue& epilogue, float* output, Range pixels, Range panels) {
  const auto output_of = [&](int64_t panel, int64_t block) {
    return FloatOutput::of_block(convolution, epilogue, output, panel, block);
  };
  convolve_words<FloatFormat>(convolution, {input, weights, kZeros}, pixels, panels, output_of);
}

}  // namespace nnferry::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace nnferry::kernels {

HWY_EXPORT(target_tile_shape);
HWY_EXPORT(convolve_bands);

int64_t scratch_floats(const Convolution& convolution) {
  return convolution.in_bfloat16 ? bfloat16_scratch_floats(convolution) : 0;
}

TileShape tile_shape() { return HWY_DYNAMIC_DISPATCH(target_tile_shape)(); }

void convolve(const Convolution& convolution, const float* input, const float* packed_weights,
              const Epilogue& epilogue, float* output, Range pixels, Range panels, float* scratch) {
  if (convolution.in_bfloat16)
    return convolve_in_bfloat16(convolution, input, packed_weights, epilogue, output, pixels, panels,
                                scratch);
  if (convolution.layout.by_filter || convolution.is_depthwise) {
    return convolve_few_filters(convolution, input, packed_weights, epilogue, output, pixels, panels);
  }
  HWY_DYNAMIC_DISPATCH(convolve_bands)(convolution, input, packed_weights, epilogue, output, pixels, panels);
}

}  // namespace nnferry::kernels
#endif
