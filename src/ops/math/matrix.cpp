#include "ops/math/matrix.h"

#include <cmath>
#include <numeric>

#include "base/budget.h"
#include "ops/core/operator.h"
#include "ops/core/unidirectional_broadcast.h"
#include "ops/math/multiply_matrices.h"
#include "ops/math/product_axes.h"
#include "ops/tensor/movement.h"
#include "ops/traits/cost.h"
#include "symbolic/equalities.h"

namespace nnferry {
namespace {

// The batch axes: all but the last two.
template <class Sizes>
Sizes batch_of(const Sizes& shape) {
  return {shape.begin(), shape.end() - std::min<int64_t>(std::ssize(shape), 2)};
}

template <class T>
Tensor multiply_batches(const Tensor& a, const Tensor& b, const Ints& shape) {
  std::vector<T> result(affordable<T>(element_count(shape)));
  if (result.empty()) return Tensor::of(shape, std::move(result));
  const Elements<T> left = a.as<T>();
  const Elements<T> right = b.as<T>();
  const int64_t k = a.dim(-1);
  const int64_t n = b.rank() > 1 ? b.dim(-1) : 1;
  if (b.rank() <= 2) {  // no batch in `b`, so all rows of `a` form one product
    multiply_matrices(left.data(), right.data(), result.data(), std::ssize(result) / n, k, n);
    return Tensor::of(shape, std::move(result));
  }

  const int64_t m = a.rank() > 1 ? a.dim(-2) : 1;
  const Ints batch(shape.begin(), shape.begin() + std::max(a.rank(), b.rank()) - 2);
  const Ints left_strides = broadcast_strides(batch_of(a.shape()), batch);
  const Ints right_strides = broadcast_strides(batch_of(b.shape()), batch);
  Ints index(batch.size());
  const auto matrix_at = [&](const Ints& strides) {
    return std::inner_product(index.begin(), index.end(), strides.begin(), int64_t{0});
  };
  T* next = result.data();
  do {
    multiply_matrices(left.data() + matrix_at(left_strides) * m * k,
                      right.data() + matrix_at(right_strides) * k * n, next, m, k, n);
    next += m * n;
  } while (next_index(index, batch));
  return Tensor::of(shape, std::move(result));
}

template <class Sizes>
Sizes swap_last_axes(Sizes sizes) {
  if (sizes.size() >= 2) std::swap(sizes.back(), sizes[sizes.size() - 2]);
  return sizes;
}

Tensor transposed(const Tensor& matrices) {
  return transpose(matrices, swap_last_axes(iota(matrices.rank())));
}

bool is_whole(double factor) { return std::trunc(factor) == factor && std::abs(factor) < 0x1p63; }

template <class T>
std::vector<T> weighted_sum(double alpha, const Tensor& product, double beta, const Tensor& addend) {
  std::vector<T> sums = product.as<T>().copy();
  const Elements<T> addends = addend.as<T>();
  for (size_t i = 0; i < sums.size(); ++i) {
    sums[i] =
        multiply_add(static_cast<T>(alpha), sums[i], multiply_add(static_cast<T>(beta), addends[i], T{}));
  }
  return sums;
}

struct MatMul {
  static MatMul read(const Operands& /*op*/) { return {}; }
  void infer(Infer& c) const { c.set_shape(0, matrix_product_shape(c.shape(0), c.shape(1))); }
  void eval(Eval& c) const { c.set(0, matrix_product(c.input(0), c.input(1))); }
};

constexpr Operator kMatrixOperators[] = {
    define<Gemm::read>("Gemm", gemm_axes<1, 2>, gemm_cost),
    define<MatMul::read>("MatMul", matmul_axes<1>, matmul_cost),
};

}  // namespace

Shape matrix_product_shape(const Shape& a, const Shape& b) {
  require(!a.empty() && !b.empty(), "a scalar cannot take part in a matrix product");
  const Dim& rows_of_b = b.size() > 1 ? b[b.size() - 2] : b.back();
  if (equal(a.back(), rows_of_b) == Truth::kNo) {
    fail("cannot multiply {} by {}: the inner sizes differ", to_string(a), to_string(b));
  }
  EqualityLog::record(a.back(), rows_of_b);
  Shape shape = broadcast(batch_of(a), batch_of(b));
  if (a.size() > 1) shape.push_back(a[a.size() - 2]);
  if (b.size() > 1) shape.push_back(b.back());
  return shape;
}

Tensor matrix_product(const Tensor& a, const Tensor& b) {
  const Ints shape = constant_sizes(matrix_product_shape(shape_of(a.shape()), shape_of(b.shape()))).value();
  return with_product_type(a.dtype(), [&]<class T>(T) { return multiply_batches<T>(a, b, shape); });
}

Gemm Gemm::read(const Operands& op) {
  return {
      .alpha = op.real("alpha"),
      .beta = op.real("beta"),
      .transpose_a = op.flag("transA"),
      .transpose_b = op.flag("transB"),
      .broadcasts_c = op.flag("broadcast", true),
      .any_rank_a = op.version() >= 29,
  };
}

void Gemm::infer(Infer& c) const {
  const Shape a = any_rank_a ? c.shape(0) : c.shape_or_unknown(0, 2);
  const Shape b = c.shape_or_unknown(1, 2);
  const Shape y =
      matrix_product_shape(transpose_a ? swap_last_axes(a) : a, transpose_b ? swap_last_axes(b) : b);
  c.set_shape(0, y);
  if (!c.has_input(2)) return;
  if (!broadcasts_c) unify(c.shape(2), y, "without 'broadcast', the shapes of C and the product");
  require_broadcasts_to(c.shape(2), y, "C");
}

void Gemm::eval(Eval& c) const {
  const Tensor& a = c.input(0);
  const Tensor& b = c.input(1);
  const Tensor product = matrix_product(transpose_a ? transposed(a) : a, transpose_b ? transposed(b) : b);
  const bool adds = c.has_input(2) && beta != 0;
  const Tensor addend = broadcast_to(adds ? c.input(2) : Tensor::scalar(0.0), product.shape());
  if (is_float(a.dtype())) {
    c.set(0, weighted_sum<double>(alpha, product, beta, addend));
  } else if (is_whole(alpha) && is_whole(beta)) {
    c.set(0, weighted_sum<int64_t>(alpha, product, beta, addend));
  } else {
    c.set(0, weighted_sum<double>(alpha, product.cast(a.dtype()), beta, addend));
  }
}

Operators matrix_operators() { return kMatrixOperators; }

}  // namespace nnferry
