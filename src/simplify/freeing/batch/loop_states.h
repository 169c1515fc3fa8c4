#pragma once

// The loop-carried values of Loop and Scan.

#include "ops/control/iteration.h"
#include "simplify/freeing/batch/batch.h"

namespace nnferry::simplify {

// Sets the role of a body's input that holds samples, and its fact, with a dynamic batch axis.
void enter_body(Batch& batch, Value* input, Fact fact, const Role& role);

// Walks the body and returns the roles of the carried values, which are the node's inputs from `first_state`
// on. A shared initial value is repeated for each sample if the body makes the carried value depend on them.
Roles follow_with_states(Batch& batch, Node& node, const Body& body, size_t first_state);

}  // namespace nnferry::simplify
