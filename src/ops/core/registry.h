#pragma once

#include "ops/core/operator.h"
#include "schema/schema.h"

namespace nnferry {

// Null for an operator that nnferry cannot infer or run.
const Operator* find_operator(const Schema* schema);

}  // namespace nnferry
