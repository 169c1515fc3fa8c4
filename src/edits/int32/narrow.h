#pragma once

#include <set>
#include <string>
#include <vector>

#include "ir/model.h"

namespace nnferry::edits {

struct Narrowed {
  std::vector<std::string> inputs;  // the model's ports that became int32
  std::vector<std::string> outputs;
  std::set<std::string> retyped;  // every value that is new or has another type
  // The computed values that must stay within int32's range, named as in the model before the change.
  std::set<std::string> assumed_in_range;
  int64_t casts = 0;  // those that were added

  bool is_empty() const { return retyped.empty(); }
};

// Changes int64 to int32 in place, with a Cast wherever a node needs int64 or gives only that. The model must
// have no local functions, sorted nodes and its facts, which are stale afterwards. Fails on a constant that
// is out of range.
Narrowed narrow_to_int32(Model& model);

// The error for a value of that name that holds this number.
Error beyond_int32(const Place& where, const std::string& name, const std::string& number);

}  // namespace nnferry::edits
