#pragma once

#include <optional>
#include <vector>

#include "ir/value.h"

namespace nnferry {

// What the nodes that read an input ask of its elements.
struct InputRole {
  std::vector<double> exact;   // a setting such as axes or a shape; repeated to fill the input
  std::optional<int64_t> end;  // an index or a length lies in [first, end)
  int64_t first = 0;
  bool from_back = false;  // every reader takes negative indices too
  Ints compared_with;      // constants that it is tested against
  bool positive = false;
  bool mask = false;
};

// Goes by the facts of the input's graph.
InputRole role_of(const Value& input);

}  // namespace nnferry
