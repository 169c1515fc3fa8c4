#pragma once

// What the indices of the Elements and ND operators address.

#include "rewrite/term.h"

namespace nnferry::opset {

// Positions along the data's leading axes, once these are merged into one.
struct Places {
  Term rows;
  int64_t axes;
};

// Each index replaces its own coordinate along `axis`.
Places element_places(Term data, Term indices, int64_t axis);
// The last axis of `indices` holds the coordinates that follow those of the batch.
Places slice_places(Term data, Term indices, int64_t batch_axes);

}  // namespace nnferry::opset
