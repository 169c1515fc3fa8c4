#pragma once

// For operators that hold other operators: control flow, and fused or quantized layers.

#include "mxnet/to_onnx/mx_node.h"

namespace nnferry::mxnet {

const Symbol& subgraph_of(const SymbolNode& node, size_t index);

// Translates a subgraph of `n` into `b`. `inputs` are the values of its variables, in their order.
Values translate_subgraph(Builder& b, MxNode& n, size_t index, const Values& inputs);

// Translates one of the operators that `n` fuses or wraps.
Value* translate_part(Builder& b, MxNode& n, const SymbolNode& part, const Values& inputs);

}  // namespace nnferry::mxnet
