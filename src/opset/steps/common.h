#pragma once

// Edits that many operators need at the same version.

#include "opset/rewrite.h"

namespace nnferry::opset {

// Up to version 6. It was a hint for the memory planner.
inline void drop_consumed_inputs(Rewrite& r) { r.drop("consumed_inputs"); }

// Down from version 11, which let axes count from the end.
inline void axis_from_front(Rewrite& r) { r.make_axes_non_negative("axis"); }
inline void axes_from_front(Rewrite& r) { r.make_axes_non_negative("axes"); }

}  // namespace nnferry::opset
