#pragma once

// Merging facts, so that the result holds for several values: both branches of an If, every iteration of a
// loop, or every item of a sequence.

#include <optional>
#include <vector>

#include "ir/fact.h"
#include "symbolic/unknowns_marker.h"

namespace nnferry {

// A sequence up to this length has a fact for each item.
inline constexpr int64_t kMaxTrackedItems = 256;

// The fact of a value that may be either `a` or `b`. Fails if their element types differ.
Fact merge(const Fact& a, const Fact& b);

// Whether no value can satisfy both facts.
bool contradicts(const Fact& declared, const Fact& inferred);

// Weakens `state` so that it also holds for `next`, and returns whether it had to. Unknown sizes created
// after `marker` already stand for any value, so they need no widening.
bool widen(Fact& state, const Fact& next, const UnknownsMarker& marker);

Fact type_only(const Fact& fact);
// The fact of another value with the same type and known sizes. Contents are dropped, and unknown sizes are
// replaced by new unknowns so that the two values are not assumed to be equal in size.
Fact with_new_unknowns(const Fact& fact);

Fact sequence_of(const Fact& common_item, std::optional<Dim> length);
Fact sequence_of(DType dtype, std::vector<Fact> items);
// What holds for an item at an unknown position.
Fact any_item(const Fact& sequence);
Dim length_of(const Fact& sequence);

Fact optional_of(const Fact& content, bool present);

}  // namespace nnferry
