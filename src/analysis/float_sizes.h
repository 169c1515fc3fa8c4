#pragma once

#include "ir/node.h"

namespace nnferry {

// Exporters compute sizes in floats: Shape, Cast, Mul, Floor, Cast. Given the last Cast, whose facts and
// whose ancestors' facts are set, this tracks the elements of its output wherever no rounding can have
// changed them.
void track_sizes_through_floats(const Node& cast);

}  // namespace nnferry
