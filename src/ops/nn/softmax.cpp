#include "ops/nn/softmax.h"

#include <algorithm>
#include <cmath>

#include "ops/core/operator.h"
#include "ops/core/rows.h"
#include "ops/traits/axes.h"

namespace nnferry {
namespace {

using Row = std::span<double>;

void log_softmax(Row row) {
  const double& largest = *std::ranges::max_element(row);
  const double top = largest;
  double sum_less_one = 0;  // leaves out the largest element's term, 1, which would absorb the small ones
  for (const double& value : row) {
    sum_less_one += &value == &largest ? std::expm1(value - top) : std::exp(value - top);
  }
  const double log_sum = std::log1p(sum_less_one);
  for (double& value : row) value = value - top - log_sum;
}

void hardmax(Row row) {
  // As in ArgMax, a NaN beats every number.
  const auto loses = [](double a, double b) { return !std::isnan(a) && !(a >= b); };
  const auto first_largest = std::ranges::max_element(row, loses);
  std::ranges::fill(row, 0);
  *first_largest = 1;
}

struct RowWise {
  void (*formula)(Row);
  int64_t axis;
  bool through_last;  // before version 13, every axis from `axis` on forms one row

  template <void (*kFormula)(Row)>
  static RowWise read(const Operands& op) {
    return {kFormula, normalize_axis(op.integer("axis"), op.rank(0)), op.version() < 13};
  }

  void infer(Infer& c) const { c.set_shape(0, c.shape(0)); }

  void eval(Eval& c) const {
    const Tensor& x = c.input(0);
    c.set(0, map_rows(x, Rows(x.shape(), axis, through_last ? x.rank() : axis + 1), formula));
  }
};

constexpr Operator kSoftmaxOperators[] = {
    define<RowWise::read<softmax>>("Softmax", OpClass::kAlongAxis, softmax_axes),
    define<RowWise::read<log_softmax>>("LogSoftmax", OpClass::kAlongAxis, softmax_axes),
    define<RowWise::read<hardmax>>("Hardmax", OpClass::kDiscontinuous, OpClass::kAlongAxis, softmax_axes),
};

}  // namespace

Operators softmax_operators() { return kSoftmaxOperators; }

}  // namespace nnferry
