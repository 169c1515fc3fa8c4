#pragma once

#include <cstdint>

#include "opset/rewrite.h"

namespace nnferry::opset {

// The step down from Reshape-14. Older versions have no `allowzero`: a 0 in the target shape always copies
// the input's size.
void without_allowzero(Rewrite& r);

// Counts the Reshape nodes that this step left with a limit: they fail at run time if more than one entry of
// the target shape is 0.
int64_t count_reshapes_to_one_empty_axis(const Graph& graph);

}  // namespace nnferry::opset
