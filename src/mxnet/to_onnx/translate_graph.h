#pragma once

#include <map>
#include <string>
#include <vector>

#include "mxnet/to_onnx/live_graph.h"

namespace nnferry::mxnet {

// The ONNX value of each variable, by name.
using Bindings = std::map<std::string, Value*>;

struct Head {
  Value* value;
  std::string name;  // as in list_outputs(), so it may repeat
  Edge edge;
};

// Translates the graph's operators into `b`. Every live variable must be bound.
std::vector<Head> translate_graph(Builder& b, const LiveGraph& live, const Bindings& variables,
                                  std::vector<std::string>& notes);

// The same, but gives for each head all the outputs of its node.
std::vector<std::vector<Head>> translate_layers(Builder& b, const LiveGraph& live, const Bindings& variables,
                                                std::vector<std::string>& notes);

}  // namespace nnferry::mxnet
