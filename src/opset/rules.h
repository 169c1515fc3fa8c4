#pragma once

// The tables of version steps and decompositions. None of them calls an operator's `read`, so that
// verification compares two readings of the specification.

#include <span>
#include <string_view>
#include <vector>

#include "opset/rewrite.h"

namespace nnferry::opset {

enum class Change {
  kUnchanged,  // only the wording differs
  kTypes,      // only the set of element types differs
  kRewritten,
};

// The conversion between `version` of an operator and the version before it. For an operator's first version,
// `down` may produce the operator that it superseded, such as Upsample for Resize.
struct Step {
  std::string_view op;
  int version;
  // Each edits the draft or replaces the node. Null keeps the draft as it is.
  void (*up)(Rewrite&) = nullptr;
  void (*down)(Rewrite&) = nullptr;
  Change change = Change::kRewritten;
};

constexpr Step unchanged(std::string_view op, int version) {
  return {.op = op, .version = version, .change = Change::kUnchanged};
}

constexpr Step retyped(std::string_view op, int version) {
  return {.op = op, .version = version, .change = Change::kTypes};
}

// An operator's newest version in terms of other operators. It is used if the target lacks the operator, or
// if a step down refuses.
struct Decomposition {
  std::string_view op;
  Values (*build)(Rewrite&);  // one value for each output; null or absent where it is not wanted
  std::string_view domain;
};

// The tables at the end of each family's file; families.inc lists them all.
using Steps = std::span<const Step>;
using Decompositions = std::span<const Decomposition>;

std::span<const Step> all_steps();

// Null where there is none.
const Step* find_step(const Schema& newer);
const Decomposition* find_decomposition(const Schema& schema);

}  // namespace nnferry::opset
