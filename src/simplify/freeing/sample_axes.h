#pragma once

// For each operator, the axes along which it keeps elements apart. One that is not listed is taken to mix.

#include <algorithm>
#include <map>
#include <optional>

#include "simplify/edit.h"
#include "simplify/freeing/batch.h"

namespace nnferry::simplify {

// A node with samples along `axis` of its input at `position`.
struct Guide {
  const Batch& batch;
  const Node& node;
  const Operands& op;
  size_t position;
  int64_t axis;

  // The axis as a negative number, as broadcasting counts.
  int64_t from_end() const { return axis - op.rank(position); }
};

// The axes that run along with the guide's. Any other input must be the same for all samples.
struct SampleAxes {
  struct Input {
    int64_t axis;
    bool broadcasts = false;  // a size of 1 serves all samples
  };
  std::map<size_t, Input> inputs;  // by position
  Ints outputs;                    // may count from the end; the last stands for any further ones
};

// Each gives nothing for an operator that it does not list, and refuses a node that works along the axis.
std::optional<SampleAxes> axes_of_arithmetic(const Guide& guide);
std::optional<SampleAxes> axes_of_batched_layer(const Guide& guide);
std::optional<SampleAxes> axes_of_product(const Guide& guide);
std::optional<SampleAxes> axes_of_movement(const Guide& guide);
std::optional<SampleAxes> axes_of_indexing(const Guide& guide);

// Whether each element of the outputs comes from the elements that broadcast to its position.
bool is_elementwise(const Node& node);

// The first input leads to outputs with the samples along `output_axis`, by default the guide's.
inline SampleAxes from_first_input(const Guide& guide, std::optional<int64_t> output_axis = {}) {
  return {{{0, {guide.axis}}}, {output_axis.value_or(guide.axis)}};
}

// An axis that the node states for its first input. The rank is needed only if it counts from the end.
inline int64_t stated_axis(const Operands& op, int64_t axis) {
  return axis >= 0 ? axis : normalize_axis(axis, op.rank(0));
}

// Whether the node is one of these in any domain. ONNX Runtime's and the ML operators have names of their
// own, or act like their namesakes.
inline bool is_named(const Node& node, std::initializer_list<std::string_view> names) {
  return std::ranges::count(names, node.op_type) > 0;
}

}  // namespace nnferry::simplify
