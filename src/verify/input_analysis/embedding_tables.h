#pragma once

#include <vector>

#include "verify/input_analysis/input_roles.h"

namespace nnferry {

// If both models use the input to index a table: the first indices at which the tables differ, such as the
// row of a padding token. Random indices would rarely hit one row among thousands.
std::vector<Boundary> differing_rows(const Value& input, const Value& counterpart);

}  // namespace nnferry
