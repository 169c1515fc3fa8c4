#pragma once

#include "engine/lowering/channel_affine.h"

namespace nnferry::engine {

// Adds `factor` times the node's third input, if it has one. False unless that is a constant for each filter.
bool append_bias(FilterAffine& affine, const Node& node, const Context& context, double factor);

}  // namespace nnferry::engine
