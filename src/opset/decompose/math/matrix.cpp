#include <algorithm>
#include <cmath>
#include <utility>

#include "base/text.h"
#include "opset/shared/elementwise.h"

namespace nnferry::opset {
namespace {

Term transposed_if(bool wanted, Term x) {
  if (!wanted || x.rank() < 2) return x;
  Ints order = iota(x.rank());
  std::swap(order[x.rank() - 2], order.back());
  return x.transpose(order);
}

Values gemm(Rewrite& r) {
  const double alpha = r.real("alpha"), beta = r.real("beta");
  if (!is_float(r.input(0).dtype()) && (alpha != std::trunc(alpha) || beta != std::trunc(beta)))
    unsupported("only Gemm scales integers by a fraction");
  const Term a = transposed_if(r.flag("transA"), r.input(0)), b = transposed_if(r.flag("transB"), r.input(1));
  const Term y = times(a.apply("MatMul", {b}), alpha);
  return {r.has("C") && beta != 0 ? y + times(r.input(2), beta) : y};
}

Values matmul(Rewrite& r) {
  const Term a = as_signed(r.input(0)), b = as_signed(r.input(1));
  if (is_float(a.dtype())) {
    if (a.rank() != 2 || b.rank() != 2) unsupported("only a product of two matrices can become a Gemm");
    return {a.apply("Gemm", {b})};
  }
  const Term rows = b.rank() == 1 ? a : a.unsqueeze({a.rank()});
  const Term columns = a.rank() == 1 || b.rank() <= 2 ? b : b.unsqueeze({b.rank() - 2});
  const Term y = (rows * columns).reduce("ReduceSum", {b.rank() == 1 ? -1 : -2}, /*keep_axes=*/false);
  return {y.cast(r.input(0).dtype())};
}

// Multiplying by all groups and then selecting takes less memory than gathering a weight matrix for each row,
// but needs GatherND's `batch_dims`.
Values grouped_matmul(Rewrite& r) {
  constexpr int kFirstOpsetWithBatchDims = 12;
  const Term x = r.input(0), weights = transposed_if(r.flag("transB"), r.input(1)), groups = r.input(2);
  const auto pick_products = [&] {
    const Term all = x.apply("MatMul", {weights}).transpose({1, 0, 2});
    return all.apply("GatherND", {groups.cast(DType::kInt64).unsqueeze({2})}, {{"batch_dims", 1}});
  };
  const auto pick_weights = [&] {
    return x.unsqueeze({1, 2}).apply("MatMul", {weights.gather(0, groups)}).squeeze({2});
  };
  const bool has_batches = r.target().opset >= kFirstOpsetWithBatchDims && r.target().has("GatherND");
  const Term y = has_batches && product(groups.shape()) != 0 ? pick_products() : pick_weights();
  return {r.has("bias") ? y + r.input("bias").gather(0, groups) : y};
}

// Leibniz's formula: a signed product for each permutation.
Term determinant(Rewrite& r, Term x) {
  constexpr int64_t kLargestSize = 4;
  const int64_t size = x.fixed_size(-1);
  if (size < 1 || size > kLargestSize)
    unsupported("nnferry decomposes the determinant only of matrices with 1 to {} rows", kLargestSize);
  Ints columns = iota(size), flat_indices, signs;
  do {
    int64_t sign = 1;
    for (int64_t row = 0; row < size; ++row) {
      flat_indices.push_back(row * size + columns[row]);
      for (int64_t above = 0; above < row; ++above) sign *= columns[above] > columns[row] ? -1 : 1;
    }
    signs.push_back(sign);
  } while (std::ranges::next_permutation(columns).found);

  std::vector<Size> flat(x.rank() - 2, 0);
  flat.emplace_back(size * size);
  const Term factors =
      x.reshape(flat).gather(-1, r.constant(Tensor::of({std::ssize(signs), size}, flat_indices)));
  const Term products = factors.reduce("ReduceProd", {-1}, /*keep_axes=*/false);
  return (products * r.term(r.ints(signs)).cast(x.dtype())).reduce("ReduceSum", {-1}, /*keep_axes=*/false);
}

Values fused_matmul(Rewrite& r) {
  const auto operand = [&](size_t position, const std::string& letter) {
    const Term x = r.input(position);
    if (!r.flag("transBatch" + letter)) return transposed_if(r.flag("trans" + letter), x);
    require(x.rank() > 2, "transposed batches need a rank of 3 or more, not {}", x.rank());
    Ints order = iota(x.rank());
    std::rotate(order.begin(), order.begin() + 1, order.end() - 1);
    if (r.flag("trans" + letter)) std::swap(order[x.rank() - 2], order.back());
    return x.transpose(order);
  };
  const Term a = operand(0, "A"), b = operand(1, "B");
  return {times(a.apply("MatMul", {b}), r.real("alpha"))};
}

Values fused_gemm(Rewrite& r) {
  const Term y = r.input(0).apply("Gemm", {r.input(1), r.node().input(2)},
                                  {{"alpha", r.real("alpha")},
                                   {"beta", r.real("beta")},
                                   {"transA", r.integer("transA")},
                                   {"transB", r.integer("transB")}});
  const std::string activation = r.text("activation", "");
  if (activation.empty()) return {y};
  if (activation == "ScaledTanh" || activation == "ParametricSoftplus") {
    const Term scaled = y * r.real("activation_beta");
    return {scaled.apply(activation == "ScaledTanh" ? "Tanh" : "Softplus") * r.real("activation_alpha")};
  }
  constexpr std::string_view kStandard[] = {"Elu",      "HardSigmoid", "HardSwish",      "LeakyRelu",
                                            "Relu",     "Selu",        "Sigmoid",        "Softplus",
                                            "Softsign", "Tanh",        "ThresholdedRelu"};
  if (std::ranges::count(kStandard, activation) == 0)
    unsupported("activation {} is unknown", quote(activation));
  Attributes parameters;
  for (const std::string name : {"alpha", "beta", "gamma"}) {
    if (r.has("activation_" + name)) parameters.emplace_back(name, r.real("activation_" + name));
  }
  return {y.apply(activation, {}, std::move(parameters))};
}

// The expanded square cancels for close rows, and so needs doubles. The differences themselves need far more
// memory.
Term squared_distances(Rewrite& r) {
  const Term a = r.input("A");
  const Term b = r.input("B");
  const auto squared_lengths = [](Term rows, bool keep_axis) {
    return (rows * rows).reduce("ReduceSum", {-1}, keep_axis);
  };
  if (a.dtype() == DType::kDouble || !r.target().has("MatMul", DType::kDouble))
    return squared_lengths(a.unsqueeze({1}) - b, false);
  const Term wide_a = a.cast(DType::kDouble);
  const Term wide_b = b.cast(DType::kDouble);
  const Term products = wide_a.apply("MatMul", {wide_b.transpose({1, 0})});
  const Term of_a = squared_lengths(wide_a, true) - 2 * products;
  return (of_a + squared_lengths(wide_b, false)).cast(a.dtype()).apply("Relu");
}

Values distances(Rewrite& r) {
  const Term squares = squared_distances(r);
  return {r.text("metric") == "euclidean" ? squares.apply("Sqrt") : squares};
}

constexpr Decomposition kMatrixDecompositions[] = {
    {"Det", in_float32_or_wider<determinant>},  {"Gemm", gemm},
    {"GroupedMatMul", grouped_matmul},          {"MatMul", matmul},
    {"FusedGemm", fused_gemm, "com.microsoft"}, {"FusedMatMul", fused_matmul, "com.microsoft"},
    {"CDist", distances, "com.microsoft"},
};

}  // namespace

Decompositions matrix_decompositions() { return kMatrixDecompositions; }

}  // namespace nnferry::opset
