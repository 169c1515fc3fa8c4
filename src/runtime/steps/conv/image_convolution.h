#pragma once

#include <cstdint>
#include <vector>

#include "kernels/conv/convolution.h"
#include "runtime/kernel.h"

namespace nnferry::runtime {

// How a model lays out the weights of a convolution, in floats.
struct FilterStrides {
  int64_t group;
  int64_t filter;
  int64_t channel;

  kernels::WeightSource source(const void* weights, const float* scale, int64_t group_index,
                               int64_t group_filters, const std::vector<int64_t>& taps) const;
};

// A convolution over channels-last images that starts from the model's own weights. Without packed weights,
// and on the first use of large ones, each task packs a panel for itself. The bits are the same either way.
struct ConvolveImage {
  // Its reads, all optional but the first two. Only Winograd's method takes an input scale and shift.
  enum Read { kImage, kWeights, kFilterScale, kPacked, kInputScale, kInputShift, kReads };

  // A transposed convolution has a pass for each phase of its strides, and any other has one.
  struct Pass {
    kernels::Convolution group;
    std::vector<int64_t> taps;  // of the model's weights; empty for all
    int64_t packed_offset = 0;  // of the first group; the others follow it
    int64_t output_offset = 0;
  };

  std::vector<Pass> passes;
  int64_t groups = 1;
  FilterStrides strides;
  int64_t winograd_side = 0;  // 0 for the direct method

  // What the packed form of the same weights depends on.
  std::vector<int64_t> packing() const;
  int64_t packed_size() const;  // in floats
  void pack(const void* weights, const float* scale, float* packed) const;
  // In bytes.
  int64_t task_scratch() const;

  Description describe() const;
  void run(const Call& call) const;
};

// Reads the weights and their scale, and writes what the convolution reads as kPacked.
struct PackFilters {
  ConvolveImage convolution;

  Description describe() const { return {"pack filters"}; }
  void run(const Call& call) const;
};

// The packed weights of one group, for the direct method or for Winograd's.
struct PackedForm {
  const kernels::Convolution& group;
  int64_t winograd_side;

  int64_t panel_size() const;
  int64_t size() const;
  void pack(const kernels::WeightSource& source, int64_t panel, float* to) const;
};

}  // namespace nnferry::runtime
