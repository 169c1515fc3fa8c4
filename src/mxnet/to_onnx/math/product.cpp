#include "mxnet/to_onnx/shared/axes.h"
#include "mxnet/to_onnx/shared/shape_checks.h"
#include "mxnet/to_onnx/shared/values.h"
#include "mxnet/to_onnx/translation.h"
#include "rewrite/term.h"

namespace nnferry::mxnet {
namespace {

Value* fully_connected(Builder& b, MxNode& n) {
  const int64_t units = n.positive("num_hidden");
  Value* x = n.flag("flatten", true) ? flattened(b, n.input(0)) : n.input(0);
  Value* weight = in_precision_of(b, n.weight(1, {units, Dim::unknown()}), x);
  Value* bias = n.flag("no_bias") ? nullptr : in_precision_of(b, n.weight(2, {units}), x);
  require_width(b.dim(x, -1), b.dim(weight, 1), "features");
  if (b.rank(x) == 2) return b.op("Gemm", {x, weight, bias}, {{"transB", 1}});
  // Built without Term, which would fold a small dequantized weight into floats.
  Value* y = b.op("MatMul", {x, b.op("Transpose", {weight}, {{"perm", Ints{1, 0}}})});
  return bias == nullptr ? y : b.op("Add", {y, bias});
}

// Many input shapes flatten to the right width. The simplest is chosen: a matrix.
Fact fully_connected_expects(BackwardQuery& node) {
  if (node.weight.rank() != 2 || !node.attributes.flag("flatten", true))
    return Fact::tensor(node.weight.dtype);
  return Fact::tensor(node.weight.dtype, Shape{Dim::unknown(), node.weight.shape->back()});
}

Value* batch_dot(Builder& b, MxNode& n) {
  n.ignore({"forward_stype"});
  Value* left = n.input(0);
  Value* right = n.input(1);
  const int64_t rank = b.rank(left);
  require(rank >= 3 && b.rank(right) == rank,
          "it needs two inputs of one rank, 3 or more, but gets {} and {}", to_string(b.shape(left)),
          to_string(b.shape(right)));
  // MatMul would broadcast where MXNet reports an error.
  unify(part_of(b.shape(left), 0, rank - 2), part_of(b.shape(right), 0, rank - 2),
        "the batch sizes of its inputs");

  const auto flipped = [&](Value* x) -> Value* { return with_axes_swapped({b, x}, -2, -1); };
  const bool flip_left = n.flag("transpose_a");
  const bool flip_right = n.flag("transpose_b");
  if (flip_left && flip_right) return flipped(b.op("MatMul", {right, left}));
  return b.op("MatMul", {flip_left ? flipped(left) : left, flip_right ? flipped(right) : right});
}

// Sums over the last axis of the left and the first of the right; a transpose flag picks the other end.
Value* dot(Builder& b, MxNode& n) {
  n.ignore({"forward_stype"});
  Term left(b, n.input(0));
  Term right(b, n.input(1));
  const int64_t rank = right.rank();
  require(left.rank() > 0 && rank > 0, "it needs inputs of rank 1 or more");
  if (n.flag("transpose_a")) left = left.transpose(joined(iota(left.rank() - 1, 1), {0}));
  if (n.flag("transpose_b")) right = right.transpose(joined({rank - 1}, iota(rank - 1)));
  if (left.rank() == 1 && rank == 1) return left.unsqueeze({0}).apply("MatMul", {right});
  if (rank <= 2) return left.apply("MatMul", {right});
  const Term product = left.apply("MatMul", {flattened(b, right)});
  return product.reshape({left.sizes(0, left.rank() - 1), right.sizes(1, rank)});
}

Fact dot_expects(BackwardQuery& node) {
  if (node.weight.rank() != 2 || node.attributes.flag("transpose_a")) return {};
  const Dim features = (*node.weight.shape)[node.attributes.flag("transpose_b") ? 1 : 0];
  return Fact::tensor(node.weight.dtype, Shape{Dim::unknown(), features});
}

// The Kronecker product of each column.
Value* khatri_rao(Builder& b, MxNode& n) {
  n.ignore({"num_args"});
  const Values factors = n.inputs();
  for (const Value* factor : factors) require_rank(factor, 2);
  Term product(b, factors[0]);
  for (size_t index = 1; index < factors.size(); ++index) {
    const Term pairs = product.unsqueeze({1}) * Term(b, factors[index]);
    product = pairs.apply("Flatten", {}, {{"axis", 2}});
  }
  return product;
}

}  // namespace

Translations product_translations() {
  return {
      {"FullyConnected", fully_connected, fully_connected_expects, data_then_weights},
      {"batch_dot", batch_dot},
      {"dot", dot, dot_expects},
      {"khatri_rao", khatri_rao},
  };
}

}  // namespace nnferry::mxnet
