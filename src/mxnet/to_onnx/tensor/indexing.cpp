// Operators that select or place elements by the values of another input.

#include <algorithm>
#include <optional>
#include <vector>

#include "mxnet/to_onnx/shared/axes.h"
#include "mxnet/to_onnx/shared/shape_checks.h"
#include "mxnet/to_onnx/tensor/shaping.h"

namespace nnferry::mxnet {
namespace {

Term indices_by_mode(MxNode& n, Term indices, Term data, int64_t axis) {
  const std::string_view mode = n.choice("mode", {"clip", "wrap", "raise"}, "clip");
  if (mode == "raise") return indices.cast(DType::kInt64);
  return mode == "clip" ? clipped_indices(indices, data, axis) : wrapped_indices(indices, data, axis);
}

Value* take(Builder& b, MxNode& n) {
  const Term x(b, n.input(0));
  const int64_t axis = normalize_axis(n.integer("axis", 0), x.rank());
  return x.gather(axis, indices_by_mode(n, {b, n.input(1)}, x, axis));
}

Value* embedding(Builder& b, MxNode& n) {
  n.ignore({"dtype", "sparse_grad", "deterministic"});
  const Term table(b, n.weight(1, {n.positive("input_dim"), n.positive("output_dim")}));
  return table.gather(0, clipped_indices({b, n.input(0)}, table, 0));
}

Fact expects_tokens(BackwardQuery& node) {
  if (node.output.rank().value_or(0) < 3) return {};
  return Fact::tensor(DType::kUnknown, part_of(*node.output.shape, 0, *node.output.rank() - 1));
}

// Picks one element along `axis` for each position. The axis is kept with size 1.
Term picked(Term x, int64_t axis, Term indices) {
  if (indices.rank() != x.rank()) indices = indices.unsqueeze({axis});
  require_rank(indices, x.rank());
  return x.apply("GatherElements", {indices}, {{"axis", axis}});
}

Value* pick(Builder& b, MxNode& n) {
  const Term x(b, n.input(0));
  const int64_t axis = normalize_axis(n.integer("axis", -1), x.rank());
  const Term y = picked(x, axis, indices_by_mode(n, {b, n.input(1)}, x, axis));
  return n.flag("keepdims") ? y : at_least_vector(y.squeeze({axis}), n);
}

Value* batch_take(Builder& b, MxNode& n) {
  const Term x(b, n.input(0));
  require_rank(x, 2);
  return picked(x, 1, clipped_indices(as_vector({b, n.input(1)}), x, 1)).squeeze({1});
}

// MXNet keeps the coordinates of an element on the first axis, and ONNX on the last.
Term coordinates_last(Term indices) {
  require(indices.rank() > 0, "its indices are a scalar; they need an axis of coordinates");
  return indices.cast(DType::kInt64).transpose(joined(iota(indices.rank() - 1, 1), {0}));
}

// MXNet adds the axis size to a negative index before truncating it, which amounts to rounding down.
Value* gather_nd(Builder& b, MxNode& n) {
  const Term indices(b, n.input(1));
  const Term whole = is_float(indices.dtype()) ? indices.apply("Floor") : indices;
  return Term(b, n.input(0)).apply("GatherND", {coordinates_last(whole)});
}

Value* scatter_nd(Builder& b, MxNode& n) {
  const Term updates(b, n.input(0));
  return filled({b, b.ints(n.tuple("shape"))}, 0, updates.dtype())
      .apply("ScatterND", {coordinates_last({b, n.input(1)}), updates});
}

Value* index_copy(Builder& b, MxNode& n) {
  const Term rows = Term(b, n.input(1)).cast(DType::kInt64).unsqueeze({1});
  return Term(b, n.input(0)).apply("ScatterND", {rows, n.input(2)});
}

// Unlike in ONNX's OneHot, a negative index gives a row of only off values.
Value* one_hot(Builder& b, MxNode& n) {
  const Term indices = Term(b, n.input(0)).cast(DType::kInt64);
  const DType dtype = n.dtype("dtype").value_or(DType::kFloat);
  const double on = n.real("on_value", 1);
  const double off = n.real("off_value", 0);
  const Term is_on =
      equals(indices.unsqueeze({indices.rank()}), positions({b, b.ints({n.positive("depth")})}));
  if (on == 1 && off == 0) return is_on.cast(dtype);
  return chosen(is_on, {b, b.scalar(on, dtype)}, {b, b.scalar(off, dtype)});
}

// A 1-D condition selects whole rows.
Value* select(Builder& b, MxNode& n) {
  Term condition = Term(b, n.input(0)).cast(DType::kBool);
  const Term then(b, n.input(1));
  if (condition.rank() == 1 && then.rank() > 1) condition = condition.unsqueeze(iota(then.rank() - 1, 1));
  return chosen(condition, then, {b, n.input(2)});
}

Value* boolean_mask(Builder& b, MxNode& n) {
  const int64_t axis = n.integer("axis", 0);
  if (axis != 0) unsupported("attribute 'axis' is {}; MXNet computes only axis 0", axis);
  return b.op("Compress", {n.input(0), Term(b, n.input(1)).cast(DType::kBool)}, {{"axis", axis}});
}

// Every tensor is dense in ONNX.
Value* cast_storage(Builder&, MxNode& n) {
  n.ignore({"stype"});
  return n.input(0);
}

}  // namespace

Translations indexing_translations() {
  return {
      {"Embedding", embedding, expects_tokens, data_then_weights},
      {"_contrib_SparseEmbedding", embedding, expects_tokens, data_then_weights},
      {"_contrib_boolean_mask", boolean_mask},
      {"_contrib_index_copy", index_copy},
      {"batch_take", batch_take},
      {"cast_storage", cast_storage, expects_its_output},
      {"gather_nd", gather_nd},
      {"one_hot", one_hot},
      {"pick", pick},
      {"scatter_nd", scatter_nd},
      {"take", take},
      {"where", select},
  };
}

}  // namespace nnferry::mxnet
