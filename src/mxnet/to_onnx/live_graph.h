#pragma once

#include <vector>

#include "mxnet/files/symbol.h"
#include "mxnet/to_onnx/translation.h"

namespace nnferry::mxnet {

struct LiveNode {
  size_t index;
  const Translation* translation;
  std::vector<Role> roles;  // of its inputs
};

// The part of a symbol that its outputs depend on at inference. It excludes labels and everything that only
// feeds them.
struct LiveGraph {
  // Fails with a list of all operators in that part that have no translation.
  explicit LiveGraph(const Symbol& whole);

  const Symbol& symbol;
  std::vector<LiveNode> operators;  // in topological order
  std::vector<size_t> variables;    // in MXNet's order
};

}  // namespace nnferry::mxnet
