#pragma once

#include "kernels/image/grid_sample.h"
#include "runtime/kernel.h"

namespace nnferry::runtime {

// Reads the images and the grid.
struct SampleGrid {
  kernels::GridSampling sampling;

  Description describe() const;
  void run(const Call& call) const;
};

}  // namespace nnferry::runtime
