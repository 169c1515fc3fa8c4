#pragma once

#include <vector>

#include "edits/dequantize/rounding_points.h"
#include "ir/model.h"

namespace nnferry::edits {

// The nodes that quantize, dequantize or compute on quantized values, in subgraphs too.
std::vector<const Node*> quantized_nodes(const Graph& graph);

// Computes in float32 what the standard quantized operators and QGemm compute in integers. Weights get the
// values that their integers stand for. Other values are no longer rounded, but are still clipped to their
// range. A node whose scale is not constant stays, and so does what a quantized output needs. The model must
// have no local functions, sorted nodes and its facts.
RoundingPoints dequantize_graph(Model& model);

// Removes the Identity nodes that mark those points.
void remove_marks(Graph& graph, const RoundingPoints& points);

}  // namespace nnferry::edits
