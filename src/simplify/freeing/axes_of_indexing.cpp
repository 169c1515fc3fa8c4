// Operators that read or write elements at given indices.

#include "simplify/freeing/sample_axes.h"

namespace nnferry::simplify {
namespace {

enum : size_t { kData, kIndices, kUpdates };

// How many axes of the data one index addresses.
int64_t index_depth(const Operands& op) {
  const std::optional<int64_t> depth = op.shape(kIndices)[normalize_axis(-1, op.rank(kIndices))].constant();
  if (!depth) throw NotKnown{};
  return *depth;
}

SampleAxes gather_axes(const Guide& g) {
  const int64_t picked = stated_axis(g.op, g.op.integer("axis"));
  if (g.position == kIndices) return {{{kIndices, {g.axis}}}, {picked + g.axis}};
  if (g.axis == picked) works_along(g.axis);
  return from_first_input(g, g.axis < picked ? g.axis : g.axis + g.op.rank(kIndices) - 1);
}

// The indices have the shape of the result, or of the updates.
SampleAxes element_axes(const Guide& g) {
  SampleAxes axes = {{{kIndices, {g.axis}}, {kUpdates, {g.axis}}}, {g.axis}};
  if (g.axis != stated_axis(g.op, g.op.integer("axis"))) {
    axes.inputs[kData] = {g.axis};
  } else if (!g.node.is("GatherElements")) {
    works_along(g.axis);
  }
  return axes;
}

SampleAxes gather_nd_axes(const Guide& g) {
  const int64_t batch_dims = g.op.integer("batch_dims", 0);
  if (g.axis < batch_dims) return {{{kData, {g.axis}}, {kIndices, {g.axis}}}, {g.axis}};
  if (g.position == kIndices) {
    if (g.from_end() == -1) works_along(g.axis);
    return {{{kIndices, {g.axis}}}, {g.axis}};
  }
  if (g.axis < batch_dims + index_depth(g.op)) works_along(g.axis);
  return from_first_input(g, g.from_end());
}

// Only the axes of the slices that it writes are kept apart.
SampleAxes scatter_nd_axes(const Guide& g) {
  const int64_t axis = g.op.rank(kData) + g.from_end();
  if (g.position == kIndices || axis < index_depth(g.op)) works_along(g.axis);
  return {{{kData, {axis}}, {kUpdates, {g.op.rank(kUpdates) + g.from_end()}}}, {axis}};
}

SampleAxes one_hot_axes(const Guide& g) {
  const int64_t added = normalize_axis(g.op.integer("axis"), g.op.rank(0) + 1);
  return from_first_input(g, added <= g.axis ? g.axis + 1 : g.axis);
}

SampleAxes reverse_sequence_axes(const Guide& g) {
  const int64_t batch_axis = g.op.integer("batch_axis");
  if (g.position == 1 || g.axis == batch_axis) return {{{kData, {batch_axis}}, {1, {0}}}, {batch_axis}};
  if (g.axis == g.op.integer("time_axis")) works_along(g.axis);
  return from_first_input(g);
}

// It picks along the last axis, with its indices flattened.
SampleAxes feature_axes(const Guide& g) {
  if (g.position == kIndices && g.axis == 0) return {{{kIndices, {0}}}, {-1}};
  if (g.from_end() == -1) works_along(g.axis);
  return from_first_input(g);
}

}  // namespace

std::optional<SampleAxes> axes_of_indexing(const Guide& g) {
  const Node& node = g.node;
  if (node.is("Gather")) return gather_axes(g);
  if (is_named(node, {"GatherElements", "ScatterElements", "Scatter"})) return element_axes(g);
  if (node.is("GatherND")) return gather_nd_axes(g);
  if (node.is("ScatterND")) return scatter_nd_axes(g);
  if (node.is("OneHot")) return one_hot_axes(g);
  if (node.is("ReverseSequence")) return reverse_sequence_axes(g);
  if (is_named(node, {"ArrayFeatureExtractor"})) return feature_axes(g);
  if (!node.is("Compress")) return std::nullopt;
  if (!g.op.has("axis") || stated_axis(g.op, g.op.integer("axis")) == g.axis) works_along(g.axis);
  return from_first_input(g);
}

}  // namespace nnferry::simplify
