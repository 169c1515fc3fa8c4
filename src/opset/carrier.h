#pragma once

#include <optional>

#include "ir/fact.h"
#include "schema/schema.h"

namespace nnferry::opset {

// For a tensor whose element type the parameter lacks: a type that it has, in which the operator gives the
// same result once that is cast back.
std::optional<DType> carrier_for(const Schema& schema, const Parameter& parameter, const Fact& fact);

}  // namespace nnferry::opset
