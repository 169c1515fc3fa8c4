#pragma once

// Which int64 inputs and outputs of a node may be int32 instead.

#include <vector>

#include "ir/node.h"

namespace nnferry::edits {

// A flag for each position. The node is valid if all those that are set become int32 together.
struct NarrowOperands {
  std::vector<bool> inputs;
  std::vector<bool> outputs;
};

bool is_int64(const Value* value);

// By the operator's signature and the default profile. The facts must be set.
NarrowOperands narrow_operands(const Node& node);

// Whether this use only takes the value as a limit, directly or after moving it. Beyond int32's range, its
// exact size then does not matter. Exporters write "to the end" as a Slice that ends at 2^63 - 1.
bool is_only_a_limit(const Use& use);

// Whether the node only moves or selects the elements of that input, or casts them to int64.
bool passes_on(const Node& node, size_t position);

}  // namespace nnferry::edits
