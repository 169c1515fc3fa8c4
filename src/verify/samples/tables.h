#pragma once

#include <vector>

#include "verify/samples/input_roles.h"

namespace nnferry {

// The indices at which the tables differ in which two models look up the same input, such as the row of a
// padding token. Random indices would rarely hit one row among thousands.
std::vector<Landmark> differing_rows(const Value& input, const Value& counterpart);

}  // namespace nnferry
