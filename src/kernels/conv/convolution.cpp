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
namespace {

// What a tap in the padding reads. It is not const, so that it takes no room in a file.
float padding_zeros[kBlockDepth];

}  // namespace

template <int kMostVectors>
void convolve_in_tiles(const Convolution& convolution, const float* input, const float* weights,
                       const Epilogue& epilogue, float* output, Range pixels, Range panels) {
  const auto output_of = [&](int64_t panel, int64_t block) {
    return FloatOutput::of_block(convolution, epilogue, output, panel, block);
  };
  convolve_words<FloatFormat, kMostVectors>(
      convolution, {input, weights, padding_zeros, convolution.skips_padding}, pixels, panels, output_of);
}

void convolve_bands(const Convolution& convolution, const float* input, const float* weights,
                    const Epilogue& epilogue, float* output, Range pixels, Range panels) {
  const auto run = convolution.layout.has_wide_tiles()
                       ? behind_gate<LinkGate::kWideTiles, convolve_in_tiles<kTileVectors>>()
                       : convolve_in_tiles<1>;
  run(convolution, input, weights, epilogue, output, pixels, panels);
}

}  // namespace nnferry::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace nnferry::kernels {

int64_t scratch_floats(const Convolution& convolution) {
  return convolution.in_bfloat16 ? behind_gate<LinkGate::kBfloat16, bfloat16_scratch_floats>()(convolution)
                                 : 0;
}

void convolve(const Convolution& convolution, const float* input, const float* packed_weights,
              const Epilogue& epilogue, float* output, Range pixels, Range panels, float* scratch) {
  if (convolution.in_bfloat16)
    return behind_gate<LinkGate::kBfloat16, convolve_in_bfloat16>()(
        convolution, input, packed_weights, epilogue, output, pixels, panels, scratch);
  if (convolution.layout.by_filter || convolution.is_depthwise) {
    return behind_gate<LinkGate::kFewFilters, convolve_few_filters>()(convolution, input, packed_weights,
                                                                      epilogue, output, pixels, panels);
  }
  NNFERRY_DISPATCH(convolve_bands)(convolution, input, packed_weights, epilogue, output, pixels, panels);
}

}  // namespace nnferry::kernels
#endif
