#pragma once

// The attributes for a changed copy of a node.

#include <algorithm>
#include <initializer_list>
#include <string_view>
#include <utility>

#include "ir/node.h"

namespace nnferry {

inline Attributes attributes_without(const Node& node, std::initializer_list<std::string_view> names) {
  Attributes kept = node.attributes();
  std::erase_if(kept, [&](const Attribute& given) { return std::ranges::count(names, given.name) > 0; });
  return kept;
}

// It takes the place of any that has its name.
inline Attributes with_attribute(Attributes attributes, Attribute attribute) {
  std::erase_if(attributes, [&](const Attribute& other) { return other.name == attribute.name; });
  attributes.push_back(std::move(attribute));
  return attributes;
}

}  // namespace nnferry
