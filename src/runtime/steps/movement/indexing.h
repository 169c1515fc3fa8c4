#pragma once

// Steps that move the elements or slices that tuples of indices choose during the run.

#include <cstdint>

#include "kernels/movement/view.h"
#include "runtime/call.h"

namespace nnferry::runtime {

// Positions and strides count slices.
struct Indexing {
  kernels::View starts;       // for each tuple, its position if all its indices were 0
  kernels::View::Loops axes;  // those that a tuple indexes
  int64_t slice_bytes;
  bool wide_indices;  // int64 rather than int32
};

// Reads the data and the indices.
struct GatherIndexed {
  Indexing indexing;

  Description describe() const { return {"gather"}; }
  void run(const Call& call) const;
};

// Reads the data, the indices and the updates. Of two updates to one place, the later counts.
struct ScatterIndexed {
  Indexing indexing;
  int64_t bytes;  // of the data
  bool adds_floats;

  Description describe() const { return {"scatter"}; }
  void run(const Call& call) const;
};

}  // namespace nnferry::runtime
