#pragma once

#include <cstdint>
#include <optional>

#include "kernels/conv/convolution.h"
#include "runtime/kernel.h"

namespace nnferry::runtime {

// A depthwise convolution with a pointwise one before it, after it or both. A band of lines passes through
// all of them while it is in the cache, so the intermediate images are never stored whole.
struct ConvolveSeparable {
  // After the image come the weights, shift and slopes of each convolution. The last convolution takes its
  // shift, slopes and activation from the step's epilogue instead.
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

// How much of the second-level cache a band of the depthwise input may use.
constexpr int64_t kSeparableBandBytes = 192 * 1024;

// Into how many tasks the lines of the output are cut.
int64_t separable_tasks(const Call& call, int64_t lines, double flops);

// `lines` holds the lines `held` of an image. Moves those that are `needed` to the front, and returns their
// number.
int64_t keep_shared_lines(kernels::Range held, kernels::Range needed, int64_t line_bytes, void* lines);

}  // namespace nnferry::runtime
