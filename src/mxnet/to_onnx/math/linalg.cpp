// The linalg operators, which act on the last two axes.

#include <algorithm>
#include <cstdlib>

#include "mxnet/to_onnx/math/formulas.h"
#include "mxnet/to_onnx/shared/axes.h"
#include "mxnet/to_onnx/shared/shape_checks.h"
#include "mxnet/to_onnx/translation.h"

namespace nnferry::mxnet {
namespace {

Term matrices(Builder& b, MxNode& n, size_t position) {
  const Term x(b, n.input(position));
  require_least_rank(x, 2);
  return x;
}

Term flipped_if(bool flips, Term x) { return flips ? with_axes_swapped(x, -2, -1) : x; }
Term scaled(Term x, double factor) { return factor == 1 ? x : x * factor; }

// The attribute `axis` says which axis holds the matrix rows.
Term general_product(Builder& b, MxNode& n) {
  const int64_t axis = n.integer("axis", -2);
  const Term left = flipped_if(n.flag("transpose_a"), with_axes_swapped(matrices(b, n, 0), axis, -2));
  const Term right = flipped_if(n.flag("transpose_b"), with_axes_swapped(matrices(b, n, 1), axis, -2));
  require_rank(right, left.rank());
  return scaled(with_axes_swapped(left.apply("MatMul", {right}), axis, -2), n.real("alpha", 1));
}

Value* gemm2(Builder& b, MxNode& n) { return general_product(b, n); }

Value* gemm(Builder& b, MxNode& n) {
  const Term product = general_product(b, n);
  const Term addend = matrices(b, n, 2);
  const double beta = n.real("beta", 1);
  return beta == 0 ? product : product + scaled(addend, beta);
}

Value* syrk(Builder& b, MxNode& n) {
  const Term x = matrices(b, n, 0);
  const Term flipped = with_axes_swapped(x, -2, -1);
  return scaled(n.flag("transpose") ? flipped.apply("MatMul", {x}) : x.apply("MatMul", {flipped}),
                n.real("alpha", 1));
}

Value* trmm(Builder& b, MxNode& n) {
  const Term triangle = matrices(b, n, 0).apply("Trilu", {}, {{"upper", !n.flag("lower", true)}});
  const Term factor = flipped_if(n.flag("transpose"), triangle);
  const Term x = matrices(b, n, 1);
  return scaled(n.flag("rightside") ? x.apply("MatMul", {factor}) : factor.apply("MatMul", {x}),
                n.real("alpha", 1));
}

Term diagonal(Term x, int64_t offset) {
  const Term size = x.size(-1);
  const int64_t distance = std::abs(offset);
  const Term rows = x.slice(x.rank() - 2, offset < 0 ? distance : 0, offset > 0 ? -distance : INT64_MAX);
  const Term indices = indices_along(rows, -2) * (size + 1) + std::max<int64_t>(offset, 0);
  std::vector<Size> flat(x.rank() - 2, 0);
  flat.emplace_back(-1);
  return rows.reshape(flat).gather(x.rank() - 2, indices);
}

// MXNet gives shape (1,) for a single matrix.
Term batched(Term x) { return x.rank() == 2 ? x.unsqueeze({0}) : x; }

Value* extract_diagonal(Builder& b, MxNode& n) {
  const int64_t offset = n.integer("offset", 0);
  return diagonal(matrices(b, n, 0), offset);
}

Value* sum_log_diagonal(Builder& b, MxNode& n) {
  const Term logs = diagonal(batched(matrices(b, n, 0)), 0).apply("Log");
  return logs.reduce("ReduceSum", {logs.rank() - 1}, false);
}

Value* make_diagonal(Builder& b, MxNode& n) {
  const Term x(b, n.input(0));
  const int64_t offset = n.integer("offset", 0);
  const Term indices = indices_along(x, -1);
  const Term square = where(equals(indices.unsqueeze({1}), indices), x.unsqueeze({x.rank()}), x.like(0));
  if (offset == 0) return square;
  const int64_t above = std::max<int64_t>(offset, 0);
  const int64_t below = std::max<int64_t>(-offset, 0);
  const Ints batch(x.rank() - 1, 0);
  return square.apply("Pad", {b.ints(joined(joined(batch, {below, above}), joined(batch, {above, below})))});
}

NodeOutputs determinant(Builder& b, MxNode& n) {
  return {batched(matrices(b, n, 0)).apply("Det"), "output0"};
}

}  // namespace

Translations linalg_translations() {
  return {
      {"_linalg_det", determinant},
      {"_linalg_extractdiag", extract_diagonal},
      {"_linalg_gemm", gemm},
      {"_linalg_gemm2", gemm2},
      {"_linalg_makediag", make_diagonal},
      {"_linalg_sumlogdiag", sum_log_diagonal},
      {"_linalg_syrk", syrk},
      {"_linalg_trmm", trmm},
  };
}

}  // namespace nnferry::mxnet
