#pragma once

#include <bitset>
#include <cstdint>
#include <optional>

#include "kernels/integer/integer_product.h"
#include "runtime/kernel.h"
#include "runtime/steps/gemm/matrices.h"

namespace nnferry::runtime {

// A convolution or matrix product of int8 or uint8 tensors.
struct MultiplyIntegers {
  // See kernels::IntegerOperands. All but the first two may be empty.
  enum Read : size_t {
    kInput,
    kWeights,
    kInputZeroPoints,
    kInputScales,
    kWeightScales,
    kMultipliers,
    kOutputScales,
    kOutputZeroPoints,
    kResidual,
    kReads
  };

  // For a batch of products whose right factors are computed in the run. kWeights is then not packed.
  struct Batch {
    BatchSizes sizes;
    Matrices inputs;  // the numbers of a row are adjacent
    Matrices weights;
    bool weights_are_signed;
    int32_t weight_zero_point;
  };

  kernels::IntegerProduct product;
  std::bitset<kReads> is_per_filter;  // otherwise a parameter has one value
  std::optional<Batch> batch;

  int64_t task_scratch() const;
  // From the reads that start at `first`; without output, scratch memory and epilogue.
  kernels::IntegerOperands operands(const Call& call, size_t first) const;
  // Moves the result, and what is laid out like it, on by some pixels.
  void advance_output(kernels::IntegerOperands& operands, int64_t pixels) const;

  Description describe() const;
  void run(const Call& call) const;

 private:
  void run_batch(const Call& call, const kernels::IntegerOperands& all, int64_t tasks) const;
};

// How much faster a product of bytes is than one of floats.
constexpr double kSpeedOfBytes = 4;

}  // namespace nnferry::runtime
