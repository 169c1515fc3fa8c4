#pragma once

#include <string>
#include <string_view>

#include "ir/model.h"

namespace nnferry {

// A model from a graph in ONNX text, at one opset of the default domain, with its facts inferred.
Model model_from(std::string_view graph, int opset = 17);

// Fails the test if no graph of the model has a value of that name.
Value& value_named(const Model& model, std::string_view name);

// The operators of the graph's own nodes: "Conv Relu".
std::string operators_of(const Graph& graph);

}  // namespace nnferry
