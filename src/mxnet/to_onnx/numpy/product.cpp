// NumPy's products. Their results may have rank 0.

#include <string>
#include <vector>

#include "mxnet/to_onnx/numpy/promotion.h"
#include "mxnet/to_onnx/shared/axes.h"
#include "mxnet/to_onnx/translation.h"

namespace nnferry::mxnet {
namespace {

NodeOutputs matmul(Builder& b, MxNode& n) {
  const auto [left, right] = promoted_pair(b, n);
  return {left.apply("MatMul", {right}), "out"};
}

Term as_matrix(Term x, const Ints& rows, const Ints& columns) {
  x = x.transpose(joined(rows, columns));
  return rows.size() == 1 && columns.size() == 1 ? x : x.apply("Flatten", {}, {{"axis", std::ssize(rows)}});
}

Term contracted(Term left, Ints left_axes, Term right, Ints right_axes) {
  left_axes = normalize_axes(left_axes, left.rank());
  right_axes = normalize_axes(right_axes, right.rank());
  require(left_axes.size() == right_axes.size(), "it sums over axes {} and {}; they must be equally many",
          to_string(left_axes), to_string(right_axes));
  if (left.rank() == 0 || right.rank() == 0) return left * right;
  const Ints rows = other_axes(left_axes, left.rank());
  const Ints columns = other_axes(right_axes, right.rank());
  if (left_axes.size() == 1 && right.rank() <= 2)
    return left.transpose(joined(rows, left_axes))
        .apply("MatMul", {right.transpose(joined(right_axes, columns))});
  std::vector<Size> sizes;
  for (const int64_t axis : rows) sizes.emplace_back(left.size(axis));
  for (const int64_t axis : columns) sizes.emplace_back(right.size(axis));
  return as_matrix(left, rows, left_axes)
      .apply("MatMul", {as_matrix(right, right_axes, columns)})
      .reshape(sizes);
}

Value* numpy_dot(Builder& b, MxNode& n) {
  const auto [left, right] = promoted_pair(b, n);
  if (left.rank() == 0 || right.rank() == 0) return left * right;
  return contracted(left, {-1}, right, {right.rank() == 1 ? 0 : -2});
}

Value* tensordot(Builder& b, MxNode& n) {
  const auto [left, right] = promoted_pair(b, n);
  return contracted(left, n.tuple("a_axes_summed"), right, n.tuple("b_axes_summed"));
}

Value* tensordot_by_count(Builder& b, MxNode& n) {
  const auto [left, right] = promoted_pair(b, n);
  const int64_t count = n.integer("axes");
  require(count >= 0 && count <= left.rank(), "attribute 'axes' is {}; it must be from 0 to {}", count,
          left.rank());
  return contracted(left, iota(count, left.rank() - count), right, iota(count));
}

Value* einsum(Builder& b, MxNode& n) {
  n.ignore({"optimize"});
  const std::vector<Term> operands = promoted_inputs(b, n);
  std::string equation(n.text("subscripts").value_or(""));
  std::erase(equation, ' ');
  return b.op("Einsum", Values(operands.begin(), operands.end()), {{"equation", equation}});
}

}  // namespace

Translations numpy_product_translations() {
  return {
      {"_np_dot", numpy_dot},
      {"_npi_einsum", einsum},
      {"_npi_matmul", matmul},
      {"_npi_tensordot", tensordot},
      {"_npi_tensordot_int_axes", tensordot_by_count},
  };
}

}  // namespace nnferry::mxnet
