#pragma once

#include <optional>
#include <string>
#include <tuple>
#include <vector>

#include "ir/value.h"
#include "verify/input_analysis/input_flow.h"

namespace nnferry {

// An input value at which the model's behaviour changes, such as a threshold or the bound of a Clip.
struct Boundary {
  double value;
  // Whether the value itself can be used in a sample, because rounding cannot move it to either side.
  bool is_exact;
  int64_t column = -1;  // the only position along the last axis that it is for, if any

  bool operator==(const Boundary&) const = default;
  bool operator<(const Boundary& other) const {
    return std::tie(value, is_exact, column) < std::tie(other.value, other.is_exact, other.column);
  }
};

enum class MaskKind {
  kNone,
  kKeeps,  // 1 for data, and 0 for padding
  kDrops,  // the reverse
  kAdded,  // 0 for data, and a large negative number for padding
};

struct Mask {
  MaskKind kind = MaskKind::kNone;
  bool is_certain = false;  // otherwise the input may hold other numbers too
};

// What the nodes that read an input require of its elements, and which values are worth trying.
struct InputRole {
  std::vector<double> exact;   // a setting such as axes or a shape; repeated to fill the input
  std::optional<int64_t> end;  // an index or a length lies in [first, end)
  int64_t first = 0;
  bool is_length = false;   // the number of elements that are not padding
  bool is_guarded = false;  // the model replaces an index outside that range
  bool from_back = false;   // every reader takes negative indices too
  bool positive = false;
  Mask mask;
  std::vector<Boundary> boundaries;
  std::vector<double> non_finite;    // those that the model tests for
  std::vector<std::string> words;    // those that the model looks up
  std::optional<Tensor> keys;        // of a map: those that the model looks up
  std::optional<AffineMap> scaling;  // how the model brings the input into the range of ordinary numbers
};

// The facts of the input's graph must be set. `counterpart` is the same input of another model, or null.
InputRole role_of(const Value& input, const Value* counterpart);

}  // namespace nnferry
