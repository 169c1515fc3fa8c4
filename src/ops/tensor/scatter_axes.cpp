#include "ops/tensor/scatter_axes.h"

namespace nnferry {
namespace {

enum : size_t { kData, kIndices, kUpdates };

// How many axes of the data one index addresses.
int64_t indexed_axes(const Operands& op) {
  const std::optional<int64_t> depth = op.shape(kIndices)[normalize_axis(-1, op.rank(kIndices))].constant();
  if (!depth) throw NotKnown{};
  return *depth;
}

}  // namespace

// The indices have the shape of the result, or of the updates.
AxisMap gather_elements_axes(const AxisQuery& query) {
  AxisMap axes = {{{kIndices, {query.axis}}, {kUpdates, {query.axis}}}, {query.axis}};
  if (query.axis != stated_axis(query.op, query.op.integer("axis"))) axes.inputs[kData] = {query.axis};
  return axes;
}

AxisMap scatter_elements_axes(const AxisQuery& query) {
  if (query.axis == stated_axis(query.op, query.op.integer("axis"))) combines_elements();
  return gather_elements_axes(query);
}

AxisMap gather_nd_axes(const AxisQuery& query) {
  const int64_t batch_dims = query.op.integer("batch_dims", 0);
  if (query.axis < batch_dims) return {{{kData, {query.axis}}, {kIndices, {query.axis}}}, {query.axis}};
  if (query.position == kIndices) {
    if (query.from_end() == -1) combines_elements();
    return {{{kIndices, {query.axis}}}, {query.axis}};
  }
  if (query.axis < batch_dims + indexed_axes(query.op)) combines_elements();
  return moved_axis(query, query.from_end());
}

// Only the axes inside the slices that it writes are independent.
AxisMap scatter_nd_axes(const AxisQuery& query) {
  const int64_t axis = query.op.rank(kData) + query.from_end();
  if (query.position == kIndices || axis < indexed_axes(query.op)) combines_elements();
  return {{{kData, {axis}}, {kUpdates, {query.op.rank(kUpdates) + query.from_end()}}}, {axis}};
}

}  // namespace nnferry
