#pragma once

#include <span>
#include <string>
#include <vector>

#include "ir/node.h"

namespace nnferry {

// How a resolved node departs from its schema in its number of inputs and outputs, and in its attributes.
std::vector<std::string> form_violations(const Node& node);

// Null where a value is omitted.
std::vector<const Fact*> facts_of(std::span<Value* const> values);

// How the types depart from a schema whose form the node fits. A null fact, like an unknown type, fits
// anything.
std::vector<std::string> type_violations(const Schema& schema, std::span<const Fact* const> inputs,
                                         std::span<const Fact* const> outputs = {});

}  // namespace nnferry
