#pragma once

// Facts that hold for several values at once: both branches, every iteration, every item.

#include <optional>
#include <vector>

#include "ir/fact.h"
#include "symbolic/unknowns_marker.h"

namespace nnferry {

// A sequence up to this length has a fact for each item.
inline constexpr int64_t kMaxTrackedItems = 256;

// What holds for a value that is one of the two. Fails if their element types differ.
Fact merge(const Fact& a, const Fact& b);

// Whether no value can fit both.
bool contradicts(const Fact& declared, const Fact& inferred);

// Makes `state` hold for `next` too; false if it did already. An unknown newer than `marker` stands for any
// value.
bool widen(Fact& state, const Fact& next, const UnknownsMarker& marker);

Fact type_only(const Fact& fact);
// Without contents, and with a fresh unknown for each size that has one: for another value of the same sort.
Fact refreshed(const Fact& fact);

Fact sequence_of(const Fact& common_item, std::optional<Dim> length);
Fact sequence_of(DType dtype, std::vector<Fact> items);
// What holds for an item at an unknown position.
Fact any_item(const Fact& sequence);
Dim length_of(const Fact& sequence);

Fact optional_of(const Fact& content, bool present);

}  // namespace nnferry
