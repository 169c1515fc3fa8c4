#pragma once

#include <span>
#include <vector>

#include "ir/node.h"
#include "target/profile.h"

namespace nnferry {

// The entry of a profile's "avoid" list that matches the last of these nodes and its ancestors among them,
// with the types, ranks and attributes that they have here. Of a large piece, only the end is described.
target::Avoided avoid_entry_for(std::span<const Node* const> piece, std::string reason);

// What to avoid after a failure with this entry, the widest first. If a known entry differs only in its
// attributes, those are not the cause. If two differ only in ranks and constants as well, nor are those.
std::vector<target::Avoided> entries_to_try(const target::Avoided& exact,
                                            std::span<const target::Avoided> known);

}  // namespace nnferry
