#pragma once

#include "ir/node.h"

namespace nnferry {

// Those of the dense products in one run of a resolved node, from its facts; zero if it has none. Masks and
// zeros save nothing. Throws NotKnown for an unknown rank, and fails on shapes that do not fit the operator.
Dim multiply_adds_of(const Node& node);

}  // namespace nnferry
