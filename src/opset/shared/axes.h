#pragma once

// Rearrangements of axes that several rules need.

#include <vector>

#include "rewrite/term.h"

namespace nnferry::opset {

// The other axes keep their order.
Term move_axis(Term x, int64_t from, int64_t to);

// Joins the parts along a new axis.
Term stack(std::vector<Term> parts, int64_t axis);

// Reshapes what follows the first `kept` axes.
Term with_last_sizes(Term x, int64_t kept, const Ints& last);

}  // namespace nnferry::opset
