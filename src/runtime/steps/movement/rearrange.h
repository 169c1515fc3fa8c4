#pragma once

#include <vector>

#include "kernels/movement/rearrange.h"
#include "runtime/kernel.h"

// Steps that move elements of any width.
namespace nnferry::runtime {

// Moves each slot that it reads into its part of the one that it writes.
struct Rearrange {
  std::vector<kernels::Rearrangement> parts;
  std::vector<int64_t> first_bytes = {0};  // of the parts in the output

  Description describe() const { return {"rearrange"}; }
  void run(const Call& call) const;
};

// Copies its first input, and then its second piece by piece over parts of that.
struct Overwrite {
  int64_t bytes;
  std::vector<kernels::Range> targets;  // in bytes

  Description describe() const { return {"overwrite"}; }
  void run(const Call& call) const;
};

}  // namespace nnferry::runtime
