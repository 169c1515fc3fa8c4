#pragma once

#include "ir/model.h"
#include "opset/target.h"

namespace nnferry::opset {

// Exporters leave the number of attention heads to a -1 in a Reshape, which runtimes misread when they fuse
// the attention. This writes the number, where the sizes are fixed and the node stays legal. A -1 at either
// end stays, since it lets some runtimes take other sizes than the model declares. The facts must be set.
void state_inner_sizes(const Model& model, const Target& target);

}  // namespace nnferry::opset
