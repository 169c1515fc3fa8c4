#pragma once

// Edits that many operators need at the same version.

#include "opset/rewrite.h"

namespace nnferry::opset {

// The step up to version 6. The attribute was only a hint for memory planning.
inline void drop_consumed_inputs(Rewrite& r) { r.drop("consumed_inputs"); }

// The step down from version 11, which introduced negative axes.
inline void axis_from_front(Rewrite& r) { r.make_axes_non_negative("axis"); }
inline void axes_from_front(Rewrite& r) { r.make_axes_non_negative("axes"); }

}  // namespace nnferry::opset
