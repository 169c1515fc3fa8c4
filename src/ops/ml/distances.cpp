// ONNX Runtime's CDist, which skl2onnx can write for nearest neighbours and Gaussian processes.
#include <cmath>

#include "base/budget.h"
#include "ops/core/contrib_ops.h"
#include "ops/traits/axes.h"
#include "ops/traits/cost.h"

namespace nnferry {
namespace {

// The distance from each row of A to each row of B.
struct Distances {
  enum class Metric { kSquaredEuclidean, kEuclidean };

  Metric metric;

  static Distances read(const Operands& op) {
    return {op.choice<Metric>("metric", {"sqeuclidean", "euclidean"})};
  }

  void infer(Infer& c) const {
    const Shape a = c.shape_or_unknown(0, 2);
    const Shape b = c.shape_or_unknown(1, 2);
    unify(a[1], b[1], "the lengths of the rows");
    c.set_shape(0, {a[0], b[0]});
  }

  void eval(Eval& c) const {
    const Elements<double> a = c.input(0).as<double>();
    const Elements<double> b = c.input(1).as<double>();
    const int64_t others = c.input(1).dim(0);
    const int64_t length = c.input(1).dim(1);
    std::vector<double> distances(affordable<double>(element_count(c.output_shape(0))));
    spend_work(times(kWorkOfAProduct, distances.size(), length));
    for (int64_t pair = 0; pair < std::ssize(distances); ++pair) {
      const double* from = a.data() + pair / others * length;
      const double* to = b.data() + pair % others * length;
      double sum = 0;
      for (int64_t i = 0; i < length; ++i) sum += (from[i] - to[i]) * (from[i] - to[i]);
      distances[pair] = metric == Metric::kEuclidean ? std::sqrt(sum) : sum;
    }
    c.set(0, std::move(distances));
  }
};

constexpr Operator kDistancesOperators[] = {
    define<Distances::read>("CDist", kMicrosoft, batch_first<0>, matmul_cost),
};

}  // namespace

Operators distances_operators() { return kDistancesOperators; }

}  // namespace nnferry
