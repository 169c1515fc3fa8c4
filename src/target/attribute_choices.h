#pragma once

#include <optional>
#include <span>
#include <string>

#include "ir/node.h"
#include "target/profile.h"

namespace nnferry::target {

// The attribute's value, or its default. Nothing if it has neither, or holds no numbers or strings.
std::optional<AttributeValue> attribute_value(const Node& node, const std::string& name);

bool is_among_choices(const AttributeValue& value, std::span<const AttributeValue> choices);

std::string to_string(const AttributeValue& value);  // safe to print

}  // namespace nnferry::target
