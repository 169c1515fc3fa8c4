#pragma once

#include <span>
#include <string>
#include <vector>

#include "ir/node.h"

namespace nnferry {

// The ways in which a node's number of inputs, number of outputs and attributes violate its schema.
std::vector<std::string> form_violations(const Node& node);

// Null where a value is omitted.
std::vector<const Fact*> facts_of(std::span<Value* const> values);

// The ways in which the types violate the schema, for a node without `form_violations`. Null facts and
// unknown types are not checked.
std::vector<std::string> type_violations(const Schema& schema, std::span<const Fact* const> inputs,
                                         std::span<const Fact* const> outputs = {});

}  // namespace nnferry
