#pragma once

#include <cstdint>
#include <optional>

#include "kernels/conv/convolution.h"
#include "runtime/kernel.h"

namespace nnferry::runtime {

// A depthwise convolution with a pointwise one before it, after it or both. A band of lines passes through
// all of them while it is in the cache, and the images in between are never whole.
struct ConvolveSeparable {
  // After the image, each of the three has its weights, shift and slopes. The last one has the step's
  // epilogue instead of those two and of its activation here.
  enum Read { kImage, kExpand, kDepthwise = kExpand + 3, kProject = kDepthwise + 3, kReads };

  kernels::Window window;
  int64_t channels;
  std::optional<kernels::Convolution> expand;
  std::optional<kernels::Convolution> project;
  kernels::Activation expand_activation;
  kernels::Activation depthwise_activation;

  // In bytes.
  int64_t task_scratch() const;

  Description describe() const;
  void run(const Call& call) const;
};

}  // namespace nnferry::runtime
