#pragma once

#include <cstdint>

#include "opset/rewrite.h"

namespace nnferry::opset {

// The step down from Reshape-14, before which a 0 among the sizes always keeps the input's size.
void without_allowzero(Rewrite& r);

// Those that the step left unable to give a result with several empty axes: such a run fails.
int64_t count_reshapes_to_one_empty_axis(const Graph& graph);

}  // namespace nnferry::opset
