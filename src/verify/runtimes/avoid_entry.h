#pragma once

#include <span>

#include "ir/node.h"
#include "target/profile.h"

namespace nnferry {

// The entry of a profile's "avoid" list that matches the last of these nodes and its ancestors among them,
// with the types, ranks and attributes that they have here. Of a large piece, only the end is described.
target::Avoided avoid_entry_for(std::span<const Node* const> piece, std::string reason);

// The same for any values of the attributes.
target::Avoided without_attributes(target::Avoided entry);

}  // namespace nnferry
