#pragma once

#include "ir/node.h"

namespace nnferry {

// Whether the caller knows that integers stay within their types, as valid indices do.
enum class Overflow { kPossible, kRuledOut };

// Whether the facts, or the nodes that compute the value, show that none of its elements is negative.
bool is_never_negative(const Value* value, Overflow overflow = Overflow::kPossible);

// A Cast to an integer type of at least 32 bits.
bool casts_to_index_type(const Node& node);

}  // namespace nnferry
