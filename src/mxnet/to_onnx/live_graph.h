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

// The part of a symbol on which its heads depend at inference, which leaves out labels and all that only
// feeds them.
struct LiveGraph {
  // Fails, listing every one, if an operator there has no translation.
  explicit LiveGraph(const Symbol& whole);

  const Symbol& symbol;
  std::vector<LiveNode> operators;  // each after those that feed it
  std::vector<size_t> variables;    // in MXNet's order
};

}  // namespace nnferry::mxnet
