#pragma once

// An operator's AxisRule says whether it treats the slices along an axis independently, as it must for a
// batch axis. If so, the rule gives the matching axes of all inputs and outputs. If not, it throws AxisMixed.
// Here are the rules and helpers that several families share.

#include <functional>
#include <map>
#include <optional>
#include <string_view>
#include <vector>

#include "ops/core/operands.h"
#include "ops/traits/traits.h"

namespace nnferry {

// Asks about `axis` of the node's input at `position`.
struct AxisQuery {
  const Operands& op;
  size_t position;
  int64_t axis;
  // For operands that state sizes: whether one changes with the size of the axis, and whether two are equal.
  std::function<bool(const Dim&)> varies_with_axis;
  std::function<bool(const Dim&, const Dim&)> are_equal;

  // The axis as a negative number, as broadcasting counts.
  int64_t from_end() const { return axis - op.rank(position); }
};

// The axes that correspond to the one asked about. An input that is not listed is shared by all slices.
struct AxisMap {
  struct Input {
    int64_t axis;
    bool broadcasts = false;  // it may have size 1 instead
  };
  std::map<size_t, Input> inputs;  // by position
  Ints outputs;                    // may count from the end; the last stands for any further ones
};

enum class Mixing {
  kCombines,  // an output slice depends on several input slices
  kTakesPart,
  kRepeats,
  kSizesAnotherAxis,
  // The last two are cases that the rules do not follow.
  kOnlyScalesHaveIt,
  kTransposesBatchAxes,
};

struct AxisMixed {
  Mixing how;
};
[[noreturn]] inline void combines_elements() { throw AxisMixed{Mixing::kCombines}; }

// Only the first input has the axis, and in the outputs it is `output_axis`.
inline AxisMap moved_axis(const AxisQuery& query, int64_t output_axis) {
  return {{{0, {query.axis}}}, {output_axis}};
}
// `same_axis`, unless the operator works along this one.
AxisMap same_axis_unless(bool is_mixed, const AxisQuery& query);

AxisMap mixes_all_axes(const AxisQuery& query);
AxisMap mixes_last_axis(const AxisQuery& query);
AxisMap mixes_last_two_axes(const AxisQuery& query);
AxisMap mixes_stated_axis(const AxisQuery& query);  // the operand `axis`
AxisMap softmax_axes(const AxisQuery& query);
// The inputs broadcast, and the axes from `first` on are normalized together.
AxisMap normalized_from(const AxisQuery& query, int64_t first);
// For a concatenation of every `step`th input from `first` on.
AxisMap concatenated(const AxisQuery& query, size_t first, size_t step);

// For operators that define a batch axis, which comes first in these inputs and in all outputs.
struct BatchedInput {
  size_t position;
  int64_t rank = 0;  // if not 0, the input has a batch axis only at this rank
  bool broadcasts = false;
};
AxisMap with_batch_first(const AxisQuery& query, const std::vector<BatchedInput>& inputs);

template <size_t... kPositions>
AxisMap batch_first(const AxisQuery& query) {
  return with_batch_first(query, {BatchedInput{kPositions}...});
}
// Every input holds rows of features. A vector is a single row.
AxisMap feature_rows(const AxisQuery& query);

// An axis that the node states for its first input. The rank is needed only if it counts from the end.
inline int64_t stated_axis(const Operands& op, int64_t axis) {
  return axis >= 0 ? axis : normalize_axis(axis, op.rank(0));
}
bool is_single_number(const Fact& fact);
// The queried axis's position in operands that have one entry for each of `axes`. Nothing if it has none.
std::optional<int64_t> entry_of_axis(const AxisQuery& query);
// That entry of a list of sizes. Throws AxisMixed if any other entry varies with the axis.
std::optional<Dim> size_entry(const AxisQuery& query, std::string_view name, std::optional<int64_t> entry);
// Whether it is the size of the axis in the first input.
bool is_whole_axis(const AxisQuery& query, const Dim& size);

}  // namespace nnferry
