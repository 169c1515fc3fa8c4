#pragma once

#include <cstdint>

#include "kernels/conv/channelwise.h"
#include "kernels/conv/convolution.h"
#include "runtime/kernel.h"

namespace nnferry::runtime {

// Into how many ranges a product's panels are cut, and its pixels or tiles.
struct Cut {
  int64_t panels;
  int64_t places;
};
Cut cut_product(const kernels::PackedLayout& layout, int64_t pixels, int64_t tasks);
Cut cut_matrix_product(const Call& call, int64_t rows, int64_t filters, int64_t channels, int64_t panels);

// Reads a dense matrix, and the packed weights by which it is multiplied.
struct MultiplyPacked {
  int64_t rows;
  kernels::PackedLayout layout;
  bool in_bfloat16 = false;

  Description describe() const;
  void run(const Call& call) const;
};

// Reads the image and the weights.
struct ConvolveDepthwise {
  kernels::Window window;
  int64_t channels;

  Description describe() const;
  void run(const Call& call) const;
};

// Reads the image and the weights.
struct ConvolveSmallGroups {
  kernels::SmallGroups convolution;

  Description describe() const;
  void run(const Call& call) const;
};

}  // namespace nnferry::runtime
