#pragma once

// The values that one iteration of a Loop or Scan hands to the next.

#include "ops/control/iteration.h"
#include "simplify/freeing/batch.h"

namespace nnferry::simplify {

// Gives an input of a body that holds samples its role, and a fact whose batch axis shows them.
void enter_body(Batch& batch, Value* input, Fact fact, const Role& role);

// Follows the body, whose states start as the node's inputs from `first_state` on, and returns their roles.
// A start that is shared is repeated for each sample if the state comes to hold them.
Roles follow_with_states(Batch& batch, Node& node, const Body& body, size_t first_state);

}  // namespace nnferry::simplify
