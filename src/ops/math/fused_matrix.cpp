// Matrix products that also select or rearrange their operands: GroupedMatMul and FusedMatMul.
#include <algorithm>

#include "base/budget.h"
#include "ops/core/contrib_ops.h"
#include "ops/math/matrix.h"
#include "ops/math/multiply_matrices.h"
#include "ops/math/product_axes.h"
#include "ops/nn/bias.h"
#include "ops/tensor/movement.h"
#include "ops/traits/cost.h"

namespace nnferry {
namespace {

// output[row, i] = input[row] * weights[groups[row, i]] + bias[groups[row, i]]
struct GroupedMatMul {
  enum Input : size_t { kInput, kWeights, kGroups, kBias };

  bool transposes_weights;

  static GroupedMatMul read(const Operands& op) { return {op.flag("transB")}; }

  void infer(Infer& c) const {
    const Shape& x = c.shape(kInput, 2);
    const Shape& weights = c.shape(kWeights, 3);
    const Shape& groups = c.shape(kGroups, 2);
    const Dim& columns = weights[transposes_weights ? 1 : 2];
    unify(x[1], weights[transposes_weights ? 2 : 1], "the inner sizes");
    c.set_shape(0, {unify(x[0], groups[0], "the rows of 'input' and 'group_indices'"), groups[1], columns});
    if (c.has_input(kBias))
      unify(c.shape(kBias), {weights[0], columns}, "the shape of 'bias' and [groups,columns]");
  }

  void eval(Eval& c) const {
    const Tensor weights = transposes_weights ? transpose(c.input(kWeights), {0, 2, 1}) : c.input(kWeights);
    const Ints groups = c.input(kGroups).ints();
    for (const int64_t group : groups)
      require(group >= 0 && group < weights.dim(0), "group {} is outside [0, {}]", group, weights.dim(0) - 1);

    const Ints shape = c.output_shape(0);
    const int64_t k = weights.dim(1);
    const int64_t n = weights.dim(2);
    const Elements<double> rows = c.input(kInput).as<double>();
    const Elements<double> matrices = weights.as<double>();
    std::vector<double> products(affordable<double>(element_count(shape)));
    for (int64_t i = 0; i < std::ssize(groups); ++i) {
      multiply_matrices(rows.data() + i / shape[1] * k, matrices.data() + groups[i] * k * n,
                        products.data() + i * n, 1, k, n);
    }
    const Tensor y = Tensor::of(shape, std::move(products));
    c.set(0, c.has_input(kBias) ? with_bias(y, take_along(c.input(kBias), 0, groups).reshaped(shape)) : y);
  }
};

// alpha * A' * B'
struct FusedMatMul {
  Ints order_a;
  Ints order_b;
  double alpha;

  static FusedMatMul read(const Operands& op) {
    const bool rotates_a = op.flag("transBatchA");
    const bool rotates_b = op.flag("transBatchB");
    require(!(rotates_a || rotates_b) || (op.rank(0) > 2 && op.rank(0) == op.rank(1)),
            "the inputs have ranks {} and {}; transposed batches need one rank of 3 or more", op.rank(0),
            op.rank(1));
    return {axis_order(op.rank(0), rotates_a, op.flag("transA")),
            axis_order(op.rank(1), rotates_b, op.flag("transB")), op.real("alpha")};
  }

  static Ints axis_order(int64_t rank, bool rows_come_first, bool transposed) {
    Ints order = iota(rank);
    if (rows_come_first) std::rotate(order.begin(), order.begin() + 1, order.end() - 1);
    if (transposed && rank > 1) std::swap(order[rank - 2], order[rank - 1]);
    return order;
  }

  void infer(Infer& c) const {
    const auto arranged = [&](size_t input, const Ints& order) {
      Shape shape;
      for (const int64_t axis : order) shape.push_back(c.shape(input)[axis]);
      return shape;
    };
    c.set_shape(0, matrix_product_shape(arranged(0, order_a), arranged(1, order_b)));
  }

  void eval(Eval& c) const {
    c.set(0, scaled(matrix_product(transpose(c.input(0), order_a), transpose(c.input(1), order_b)), alpha));
  }
};

Dim fused_matmul_cost(const Operands& op) {
  if (!op.flag("transA") || op.rank(0) < 2) return matmul_cost(op);
  return product(result_shape(op)) * size_at(op.shape(0), op.flag("transBatchA") ? 0 : -2);
}

constexpr Operator kFusedMatrixOperators[] = {
    define<GroupedMatMul::read>("GroupedMatMul", batch_first<0, 2>, matmul_cost),
    define<FusedMatMul::read>("FusedMatMul", kMicrosoft, matmul_axes<1>, fused_matmul_cost),
};

}  // namespace

Operators fused_matrix_operators() { return kFusedMatrixOperators; }

}  // namespace nnferry
