#pragma once

// The table of other forms that a node may take where a profile does not accept it.

#include <span>
#include <string_view>
#include <vector>

#include "opset/rewrite.h"
#include "target/legality.h"

namespace nnferry::opset {

struct Alternative {
  std::vector<std::string_view> operators;  // empty for any
  // It gets the node at the target's opset, and refuses if it does not apply. Null stands for the operator's
  // decomposition.
  Values (*build)(Rewrite&) = nullptr;
  // A form that keeps the operator is only tried for these reasons, and for a pattern. Empty for any reason.
  std::vector<target::Violation::Reason> cures = {};
  // Whether it moves the problem to the node's producer, and so may be needed again inside its own result.
  bool moves_upstream = false;
  // In place of `build`: the node goes down to this opset and up again, which writes out what the newer
  // versions of its operator added.
  int older_opset = 0;

  bool restates_node() const {
    return !cures.empty() && cures.front() != target::Violation::Reason::kPattern;
  }
  bool is_for(const Node& node, target::Violation::Reason reason) const;
};

// Cheapest first. Those that need an assumption come after the exact ones.
std::span<const Alternative> alternatives();

// A type or rank that the profile lacks cannot move upstream through these operators, and no form of them is
// legal while their users need that type or rank. So if the search is stuck, they take these forms unchecked.
std::span<const Alternative> unblocking_forms();

}  // namespace nnferry::opset
