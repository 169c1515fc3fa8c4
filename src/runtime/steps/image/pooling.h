#pragma once

#include <cstdint>

#include "kernels/image/pooling.h"
#include "runtime/kernel.h"

namespace nnferry::runtime {

struct Pool {
  kernels::Pooling pooling;
  kernels::Window window;
  int64_t channels;
  int64_t input_stride = channels;

  Description describe() const;
  void run(const Call& call) const;
};

}  // namespace nnferry::runtime
