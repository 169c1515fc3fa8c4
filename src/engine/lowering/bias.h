#pragma once

#include "engine/lowering/channel_affine.h"

namespace nnferry::engine {

// Adds `factor` times the node's third input, if it has one. Declines unless that is a constant with one
// value for each filter, or one for all.
std::optional<Decline> append_bias(FilterAffine& affine, const Node& node, const Context& context,
                                   double factor);

}  // namespace nnferry::engine
