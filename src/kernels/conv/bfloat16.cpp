#include "kernels/conv/bfloat16.h"

#include <algorithm>
#include <vector>

#include "kernels/simd/float_buffer.h"

#include "kernels/simd/targets.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/conv/bfloat16.cpp"
#include <hwy/foreach_target.h>

#include "kernels/conv/bands-inl.h"
#include "kernels/conv/float_output-inl.h"
#include "kernels/gemm/bfloat16-inl.h"

HWY_BEFORE_NAMESPACE();
namespace nnferry::kernels::HWY_NAMESPACE {

// In words. An odd number of cache lines spreads long rows over the sets of the cache.
inline int64_t patch_stride(const PackedLayout& pairs) {
  const int64_t lines = divide_up(pairs.channels, kFloatsPerCacheLine);
  return lines < 8 ? pairs.channels : (lines | 1) * kFloatsPerCacheLine;
}

// The patches of a band stay in the second-level cache.
inline int64_t band_patches(const PackedLayout& pairs) {
  return std::clamp(kBandInputFloats / pairs.channels, kBandRows / 4, kBandRows);
}

int64_t patch_scratch_floats(const Convolution& convolution) {
  const PackedLayout pairs = bfloat16_layout(convolution.layout);
  return band_patches(pairs) * patch_stride(pairs) + kLanes;  // a store may run past its row
}

#if HWY_TARGET == HWY_AVX3
namespace {

HWY_NOINLINE void round_patch(const Convolution& convolution, const float* input, const Origin& origin,
                              uint16_t* patch) {
  const WindowAxis& y = convolution.window.y;
  const WindowAxis& x = convolution.window.x;
  const int64_t channels = convolution.layout.channels;
  for (int64_t dy = 0; dy < y.taps * y.dilation; dy += y.dilation) {
    for (int64_t dx = 0; dx < x.taps * x.dilation; dx += x.dilation, patch += channels) {
      if (inside(origin.y + dy, y.input) && inside(origin.x + dx, x.input)) {
        const int64_t offset = origin.offset + (dy * x.input + dx) * convolution.input_stride;
        store_as_bfloat16(input + offset, channels, patch);
      } else {
        std::fill_n(patch, channels + 1, 0);  // with the half word that may end the patch
      }
    }
  }
}

void round_patches(const Convolution& convolution, const float* input, Range pixels, int64_t stride,
                   float* patches) {
  const auto patch = [&](int64_t row) { return reinterpret_cast<uint16_t*>(patches + row * stride); };
  const int64_t channels = convolution.layout.channels;
  if (convolution.is_pointwise() && convolution.input_stride == channels && 2 * stride == channels)
    return store_as_bfloat16(input + pixels.begin * channels, pixels.size() * channels, patch(0));
  if (convolution.is_pointwise()) {
    for (int64_t row = 0; row < pixels.size(); ++row) {
      store_as_bfloat16(input + (pixels.begin + row) * convolution.input_stride, convolution.layout.channels,
                        patch(row));
    }
    return;
  }
  Origin origins[kBandRows];
  locate_pixels(convolution, pixels, origins);
  Runs runs;
  find_runs(convolution, channels, runs);
  const int64_t run_size = runs.taps * channels;
  const int64_t run_count = runs.count;
  for (int64_t row = 0; row < pixels.size(); ++row) {
    if (run_count == 0 || !origins[row].is_inside()) {
      round_patch(convolution, input, origins[row], patch(row));
      continue;
    }
    const float* corner = input + origins[row].offset;
    for (int64_t run = 0; run < run_count; ++run)
      store_as_bfloat16(corner + runs.offsets[run], run_size, patch(row) + run * run_size);
  }
}

}  // namespace

void pair_rows(const float* rows, int64_t count, int64_t width, float* pairs) {
  pair_rows_in_bfloat16(rows, count, width, pairs);
}

void multiply_patches(const Convolution& convolution, const float* input, const float* weights,
                      const Epilogue& epilogue, float* output, Range pixels, Range panels, float* patches) {
  const PackedLayout pairs = bfloat16_layout(convolution.layout);
  const Convolution product{Window::over_rows(convolution.window.output_pixels()), pairs, patch_stride(pairs),
                            convolution.output_stride};
  Epilogue terms = epilogue;
  if (terms.activation.kind == Activation::Kind::kGelu) terms.activation.kind = Activation::Kind::kRoughGelu;
  const int64_t bands = divide_up(pixels.size(), band_patches(pairs));
  for (int64_t index = 0; index < bands; ++index) {
    const Range band = pixels.part(index, bands);
    round_patches(convolution, input, band, product.input_stride, patches);
    const int64_t corner = band.begin * convolution.output_stride;
    const auto output_of = [&](int64_t panel, int64_t block) {
      return FloatOutput::of_block(product, terms.from(corner, 0), output + corner, panel, block);
    };
    convolve_words<Bfloat16Format>(product, {patches, weights, nullptr}, {0, band.size()}, panels, output_of);
  }
}
#else
// No other instruction set has dot_products().bfloat16.
void pair_rows(const float*, int64_t, int64_t, float*) {}
void multiply_patches(const Convolution&, const float*, const float*, const Epilogue&, float*, Range, Range,
                      float*) {}
#endif

}  // namespace nnferry::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace nnferry::kernels {

bool gains_from_bfloat16(const Convolution& convolution) {
  const PackedLayout& layout = convolution.layout;
  // Below these, rounding the input costs what the products save. A window rounds each value several times,
  // so it needs more than one vector of filters, and the depth of 3x3 pixels in color.
  const bool has_window = layout.taps > 1;
  const int64_t least_filters = has_window ? 17 : 16;
  const int64_t least_depth = has_window ? 27 : 16;
  return convolution.is_flat_and_dense() && !convolution.is_depthwise && !layout.by_filter &&
         layout.filters >= least_filters && layout.channels * layout.taps >= least_depth;
}

PackedLayout bfloat16_layout(const PackedLayout& floats) {
  return PackedLayout::choose(floats.filters, divide_up(floats.channels * floats.taps, 2), 1);
}

void pack_bfloat16_panel(const PackedLayout& floats, const WeightSource& source, int64_t panel,
                         float* packed) {
  const int64_t depth = floats.channels * floats.taps;
  const int64_t width = floats.padded_width(panel);
  FloatBuffer rows(depth * width);
  pack_block(source, floats.filters_of(panel), {0, floats.channels}, floats.taps, width, rows.data());
  pack_bfloat16_rows(rows.data(), depth, width, packed);
}

void pack_bfloat16_rows(const float* rows, int64_t depth, int64_t width, float* packed) {
  NNFERRY_DISPATCH(pair_rows)(rows, depth, width, packed);
}

int64_t bfloat16_scratch_floats(const Convolution& convolution) {
  return NNFERRY_DISPATCH(patch_scratch_floats)(convolution);
}

void convolve_in_bfloat16(const Convolution& convolution, const float* input, const float* packed_weights,
                          const Epilogue& epilogue, float* output, Range pixels, Range panels,
                          float* scratch) {
  NNFERRY_DISPATCH(multiply_patches)
  (convolution, input, packed_weights, epilogue, output, pixels, panels, scratch);
}

}  // namespace nnferry::kernels
#endif
