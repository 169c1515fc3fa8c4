#pragma once

#include "mxnet/to_onnx/live_graph.h"

namespace nnferry::mxnet {

// Refuses a graph with operators that have no translation. It lists them all, and the --outputs that cut
// them off.
void require_translations(const LiveGraph& live);

}  // namespace nnferry::mxnet
