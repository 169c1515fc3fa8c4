#pragma once

// Asking a node for the traits of its operator.

#include "ir/node.h"
#include "ops/traits/traits.h"

namespace nnferry {

// An unknown operator has the default traits, which claim nothing.
const Traits& traits_of(const Node& node);

// Whether the operator is known and of the default domain.
inline bool is_standard(const Node& node) { return node.schema != nullptr && node.schema->domain.empty(); }

// In any domain.
inline bool has_class(const Node& node, OpClass kind) { return traits_of(node).is(kind); }
inline bool is_standard(const Node& node, OpClass kind) { return is_standard(node) && has_class(node, kind); }

}  // namespace nnferry
