#pragma once

#include "kernels/conv/plane_upsampling.h"
#include "runtime/kernel.h"

namespace nnferry::runtime {

// Reads the images, the weights and the bias, if there is one.
struct UpsamplePlanes {
  kernels::PlaneUpsampling sizes;
  bool has_bias;

  Description describe() const;
  void run(const Call& call) const;
};

}  // namespace nnferry::runtime
