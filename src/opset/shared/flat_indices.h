#pragma once

// Converts the indices of GatherElements, GatherND and their Scatter counterparts to indices for a plain
// Gather.

#include "rewrite/term.h"

namespace nnferry::opset {

// Indices along the first axis of the data, after its first `axes` axes are merged into one.
struct FlatIndices {
  Term rows;
  int64_t axes;
};

// Each index replaces its own coordinate along `axis`.
FlatIndices flat_element_indices(Term data, Term indices, int64_t axis);
// Each tuple along the last axis of `indices` indexes the axes that follow the batch axes.
FlatIndices flat_slice_indices(Term data, Term indices, int64_t batch_axes);

}  // namespace nnferry::opset
