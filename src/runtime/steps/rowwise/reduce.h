#pragma once

#include "kernels/rowwise/reduce.h"
#include "runtime/kernel.h"

// Steps that work along one axis.
namespace nnferry::runtime {

struct AxisExtent {
  int64_t outer = 1;
  int64_t length = 1;
  int64_t inner = 1;

  double size() const { return static_cast<double>(outer * length * inner); }
};

struct ReduceAxis {
  kernels::Reduction reduction;
  AxisExtent input;

  Description describe() const { return {"reduce", input.size()}; }
  void run(const Call& call) const;
};

struct FindExtreme {
  kernels::ExtremeSearch search;
  AxisExtent input;

  Description describe() const { return {"find extreme", input.size()}; }
  void run(const Call& call) const;
};

struct FilterAxis {
  kernels::AxisFilter filter;
  AxisExtent output;

  Description describe() const {
    return {"filter", 2.0 * static_cast<double>(output.outer * std::ssize(filter.taps) * output.inner)};
  }
  void run(const Call& call) const;
};

// Reads channels-last images, scales and biases. Writes the result, and scratch memory.
struct NormalizeGroups {
  static constexpr int64_t kDoublesPerChannel = 2;  // in the second slot written
  static constexpr int64_t kFloatsPerChannel = 3;   // in the third

  AxisExtent input;  // images, pixels and channels
  int64_t channels_per_group;
  int64_t channels_per_scale;
  double epsilon;

  Description describe() const { return {"normalize groups", 6 * input.size(), kAddend | kActivation}; }
  void run(const Call& call) const;

 private:
  void find_terms(const Call& call, const float* image) const;
};

}  // namespace nnferry::runtime
