#pragma once

#include <cstdint>

#include "kernels/conv/convolution.h"
#include "runtime/kernel.h"

namespace nnferry::runtime {

// A convolution or a matrix product by Winograd's inner product. Reads the input and the packed weights.
struct MultiplyPaired {
  kernels::Convolution product;

  // In bytes.
  int64_t task_scratch() const;

  Description describe() const;
  void run(const Call& call) const;
};

}  // namespace nnferry::runtime
