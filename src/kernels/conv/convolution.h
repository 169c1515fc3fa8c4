#pragma once

#include <cstdint>
#include <optional>

#include "kernels/conv/window.h"
#include "kernels/elementwise/elementwise.h"
#include "kernels/gemm/packing.h"
#include "kernels/simd/processor.h"
#include "kernels/simd/range.h"

namespace nnferry::kernels {

// One group of a channels-last convolution, or with Window::over_rows a matrix product.
struct Convolution {
  Window window;
  PackedLayout layout;
  int64_t input_stride = 0;  // floats from one pixel to the next
  int64_t output_stride = 0;
  // A third spatial axis, outside the others. The window's images then count the slices of the output.
  WindowAxis z;
  // Floats from one line, slice and volume of the output to the next, where there are gaps between them.
  struct Spacing {
    int64_t line;
    int64_t slice;
    int64_t volume;
  };
  std::optional<Spacing> spacing;
  // The layout has one channel, and each filter reads the input's channel of its own number.
  bool is_depthwise = false;
  // Both factors are rounded to bfloat16, and the weights are packed as bfloat16.h describes.
  bool in_bfloat16 = false;
  // The weights are finite, so taps in the padding add nothing.
  bool skips_padding = false;

  bool is_flat_and_dense() const {
    return z.input == 1 && z.output == 1 && z.taps == 1 && z.pad_begin == 0 && !spacing;
  }

  // Each pixel of the output comes from the same pixel of the input.
  bool is_pointwise() const {
    const auto keeps = [](const WindowAxis& axis) {
      return axis.taps == 1 && axis.stride == 1 && axis.pad_begin == 0 && axis.input == axis.output;
    };
    return keeps(window.y) && keeps(window.x) && is_flat_and_dense();
  }
};

// The first block adds shift and addend, later ones add to the output, and the last one activates.
inline Epilogue epilogue_of_block(Epilogue epilogue, int64_t block, int64_t blocks, const float* output) {
  if (block > 0) {
    epilogue.shift = nullptr;
    epilogue.addend = output;
  }
  if (block + 1 < blocks) epilogue.activation = {};
  return epilogue;
}

// Computes the filters of `panels` for the output `pixels`, which count through all images. No result depends
// on how the work is cut into ranges. The epilogue has no scale: that belongs in the packed weights.
void convolve(const Convolution& convolution, const float* input, const float* packed_weights,
              const Epilogue& epilogue, float* output, Range pixels, Range panels, float* scratch = nullptr);
// What `convolve` needs of it, starting on a cache line. None in float32.
int64_t scratch_floats(const Convolution& convolution);

}  // namespace nnferry::kernels
