#pragma once

#include "mxnet/to_onnx/live_graph.h"

namespace nnferry::mxnet {

// Refuses a graph that has operators without a translation. The error lists them all, and the --outputs that
// would cut them off.
void require_translations(const LiveGraph& live);

}  // namespace nnferry::mxnet
