#include <algorithm>
#include <cmath>
#include <span>
#include <vector>

#include "base/budget.h"
#include "ops/core/operator.h"
#include "ops/traits/axes.h"

namespace nnferry {
namespace {

// Gaussian elimination with partial pivoting.
double determinant(std::span<double> matrix, int64_t size) {
  const auto row = [&](int64_t index) { return matrix.subspan(index * size, size); };
  double result = 1;
  for (int64_t column = 0; column < size; ++column) {
    spend_work(times(kWorkOfAProduct, size - column, size - column));
    int64_t pivot = column;
    for (int64_t below = column + 1; below < size; ++below) {
      if (std::abs(row(below)[column]) > std::abs(row(pivot)[column])) pivot = below;
    }
    if (pivot != column) {
      std::ranges::swap_ranges(row(pivot), row(column));
      result = -result;
    }
    const std::span<const double> top = row(column);
    result *= top[column];
    for (int64_t below = column + 1; below < size; ++below) {
      const double factor = row(below)[column] == 0 ? 0 : row(below)[column] / top[column];
      for (int64_t i = column + 1; i < size; ++i) row(below)[i] -= factor * top[i];
    }
  }
  return result;
}

struct Det {
  static Det read(const Operands&) { return {}; }

  static void infer(Infer& c) {
    const Shape& shape = c.shape(0);
    require(c.rank(0) >= 2, "the input must have at least 2 axes, but has {}", c.rank(0));
    unify(shape[c.rank(0) - 2], shape.back(), "the numbers of rows and columns");
    c.set_shape(0, part_of(shape, 0, c.rank(0) - 2));
  }

  static void eval(Eval& c) {
    const int64_t size = c.input(0).dim(-1);
    std::vector<double> matrices = c.input(0).as<double>().copy();
    std::vector<double> results(affordable<double>(element_count(c.output_shape(0))));
    for (int64_t i = 0; i < std::ssize(results); ++i)
      results[i] = determinant(std::span(matrices).subspan(i * size * size, size * size), size);
    c.set(0, std::move(results));
  }
};

constexpr Operator kDeterminantOperators[] = {
    define<Det::read>("Det", mixes_last_two_axes),
};

}  // namespace

Operators determinant_operators() { return kDeterminantOperators; }

}  // namespace nnferry
