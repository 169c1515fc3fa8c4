#pragma once

#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "base/error.h"

namespace nnferry::mxnet {

// One output of a node.
struct Edge {
  size_t node = 0;
  size_t output = 0;
};

struct Symbol;

struct SymbolNode {
  std::string op;
  std::string name;  // may repeat: only its index identifies a node
  std::map<std::string, std::string, std::less<>> attributes;
  bool has_param_block = false;  // from before MXNet 0.9, which saved all attributes, even defaults
  std::vector<Edge> inputs;
  std::vector<Symbol> subgraphs;

  bool is_variable() const { return op == "null"; }
  // For messages: "node 'conv1' (Convolution)".
  std::string label() const;
  Place place() const;
};

// A graph as MXNet saves it, with its operators in topological order. `heads` are its outputs.
struct Symbol {
  int64_t version = 800;      // major * 10000 + minor * 100 + patch; files before 0.9 state none
  bool numpy_shapes = false;  // rank 0 exists, and an unknown size is -1 instead of 0
  std::vector<SymbolNode> nodes;
  std::vector<Edge> heads;
};

// The graph exactly as the file has it. `upgrade` normalizes it.
Symbol parse_symbol(std::string_view json);

}  // namespace nnferry::mxnet
