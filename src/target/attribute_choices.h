#pragma once

#include <optional>
#include <span>
#include <string>

#include "ir/node.h"
#include "target/profile.h"

namespace nnferry::target {

// The attribute's value, or its default. Nothing if it has neither, or holds no numbers or strings.
std::optional<AttributeValue> attribute_value(const Node& node, const std::string& name);

// The attribute written out with its default. Nothing unless that is one number or string.
std::optional<Attribute> stated_default(const AttributeSpec& spec);

bool is_among_choices(const AttributeValue& value, std::span<const AttributeValue> choices);

std::string to_string(const AttributeValue& value);  // safe to print

}  // namespace nnferry::target
