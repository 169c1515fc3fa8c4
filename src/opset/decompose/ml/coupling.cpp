// LIBSVM turns the probabilities of pairs of classes into those of the classes by minimizing p'Qp, one
// coordinate at a time (Wu, Lin and Weng, 2004). It stops early and short of the minimum, so its rounds are
// written out here, and a sample that has converged takes steps of zero.

#include "opset/decompose/ml/coupling.h"

#include <utility>
#include <vector>

#include "opset/decompose/ml/predictions.h"
#include "opset/shared/coordinates.h"
#include "opset/shared/elementwise.h"

namespace nnferry::opset {
namespace {

// Random scores for 2 to 20 classes take up to four rounds, and rarely five or six.
constexpr int kCouplingRounds = 6;
constexpr double kLeastPairProbability = 1e-7;

// Q as [samples, classes * classes]. `first` is the probability of each pair's first class, against `second`.
Term coupling_matrices(Rewrite& r, Term first, Term second, int64_t classes) {
  const int64_t pairs = first.fixed_size(1), cells = classes * classes;
  require_small_table(3.0 * static_cast<double>(pairs), static_cast<double>(cells));
  std::vector<double> table(3 * pairs * cells);
  int64_t pair = 0;
  for (int64_t i = 0; i < classes; ++i) {
    for (int64_t j = i + 1; j < classes; ++j, ++pair) {
      table[pair * cells + i * classes + i] = 1;
      table[(pairs + pair) * cells + j * classes + j] = 1;
      table[(2 * pairs + pair) * cells + i * classes + j] = -1;
      table[(2 * pairs + pair) * cells + j * classes + i] = -1;
    }
  }
  const Term terms = concat({second * second, first * first, first * second}, 1);
  return terms.apply("MatMul", {real_table(r, {3 * pairs, cells}, std::move(table))});
}

}  // namespace

Term class_probabilities(Rewrite& r, Term pair_scores, int64_t classes) {
  const Ints per_pair = {pair_scores.fixed_size(1)};
  const Term odds =
      pair_scores * real_table(r, per_pair, r.reals("prob_a")) + real_table(r, per_pair, r.reals("prob_b"));
  const auto probability = [](Term x) {
    return clipped(x.apply("Sigmoid"), kLeastPairProbability, 1 - kLeastPairProbability);
  };
  const Term flat = coupling_matrices(r, probability(-odds), probability(odds), classes);
  const Term q = flat.reshape({0, classes, classes});
  std::vector<double> identity(classes * classes);
  for (int64_t i = 0; i < classes; ++i) identity[i * classes + i] = 1;
  const Term diagonal =
      (q * real_table(r, {1, classes, classes}, std::move(identity))).reduce("ReduceSum", {1});

  // From here on, each sample has a row: [samples, 1, classes].
  Term p = diagonal * 0 + 1.0 / static_cast<double>(classes);
  const auto shortfalls = [&] {
    const Term gradient = p.apply("MatMul", {q});
    return (p * gradient).reduce("ReduceSum", {2}) - gradient;
  };
  std::vector<Term> step_sizes;
  for (int64_t i = 0; i < classes; ++i) {
    std::vector<double> unit(classes);
    unit[i] = 1;
    step_sizes.push_back(real_table(r, {1, 1, classes}, std::move(unit)) / diagonal);
  }
  for (int round = 0; round < kCouplingRounds; ++round) {
    const Term first = shortfalls();
    const Term largest = first.apply("Abs").reduce("ReduceMax", {2});
    const Term goes_on = (largest > 0.005 / static_cast<double>(classes)).cast(DType::kFloat);
    for (int64_t i = 0; i < classes; ++i) {
      p = p + (i == 0 ? first : shortfalls()) * step_sizes[i] * goes_on;
      p = p / p.reduce("ReduceSum", {2});
    }
  }
  return p.squeeze({1});
}

}  // namespace nnferry::opset
