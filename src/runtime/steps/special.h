#pragma once

#include "kernels/conv/plane_upsampling.h"
#include "kernels/image/grid_sample.h"
#include "kernels/rowwise/fourier.h"
#include "kernels/rowwise/ranking.h"
#include "runtime/kernel.h"

// Steps that share no loop with any other.
namespace nnferry::runtime {

// Reads the images and the grid.
struct SampleGrid {
  kernels::GridSampling sampling;

  Description describe() const;
  void run(const Call& call) const;
};

// Reads the signals, the window and the roots of unity.
struct TransformFrames {
  kernels::Framing framing;

  Description describe() const;
  void run(const Call& call) const;
};

// Reads the images, the weights and the bias, if there is one.
struct UpsamplePlanes {
  kernels::PlaneUpsampling sizes;
  bool has_bias;

  Description describe() const;
  void run(const Call& call) const;
};

// Writes values and indices.
struct RankRows {
  kernels::Ranking ranking;

  Description describe() const;
  void run(const Call& call) const;
};

}  // namespace nnferry::runtime
