#pragma once

// For operators that hold other operators: control flow, and fused or quantized layers.

#include "mxnet/to_onnx/mx_node.h"

namespace nnferry::mxnet {

const Symbol& subgraph_of(const SymbolNode& node, size_t index);

// Writes a subgraph of `n` with `b`. `inputs` are the values of its variables, in their order.
Values translate_subgraph(Builder& b, MxNode& n, size_t index, const Values& inputs);

// Writes one operator that is a part of `n`.
Value* translate_part(Builder& b, MxNode& n, const SymbolNode& part, const Values& inputs);

}  // namespace nnferry::mxnet
