#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "mxnet/files/weights.h"
#include "mxnet/to_onnx/live_graph.h"
#include "rewrite/input_choice.h"

namespace nnferry::mxnet {

// The names of a graph's variables by kind, each once and in MXNet's order. The symbol file does not
// distinguish the kinds.
struct Variables {
  std::vector<std::string> inputs;
  std::vector<std::string> weights;
  std::vector<std::string> labels;  // and whatever else inference does not need
};

// Fails if the weights file lacks a variable that is evidently a weight, unless the user made it an input.
Variables classify_variables(const LiveGraph& live, const Weights& weights,
                             std::span<const InputChoice> choices);

bool is_named_like_weight(std::string_view name);

// The live variables that the graph alone does not show to be weights.
std::vector<size_t> likely_inputs(const LiveGraph& live);

}  // namespace nnferry::mxnet
