#pragma once

#include "kernels/rowwise/fourier.h"
#include "runtime/kernel.h"

namespace nnferry::runtime {

// Reads the signals, the window and the roots of unity.
struct TransformFrames {
  kernels::Framing framing;

  Description describe() const;
  void run(const Call& call) const;
};

}  // namespace nnferry::runtime
