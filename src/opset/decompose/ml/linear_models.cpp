// Linear models and support vector machines.

#include <algorithm>
#include <numeric>

#include "base/text.h"
#include "opset/decompose/ml/coupling.h"
#include "opset/decompose/ml/predictions.h"
#include "opset/shared/coordinates.h"

namespace nnferry::opset {
namespace {

// x times the transpose of `count` rows of weights, plus the offsets. There may be one offset for all, or
// none.
Term weighted_sums(Rewrite& r, Term x, std::vector<double> weights, int64_t count,
                   std::vector<double> offsets) {
  require(count > 0, "the model has no weights");
  const Ints shape = {count, std::ssize(weights) / count};
  offsets.resize(count, offsets.empty() ? 0 : offsets.front());
  const Term matrix = real_table(r, shape, std::move(weights));
  return x.apply("Gemm", {matrix, real_table(r, {count}, std::move(offsets))}, {{"transB", 1}});
}

Term linear_scores(Rewrite& r, int64_t count, std::vector<double> offsets) {
  return weighted_sums(r, feature_matrix(r), r.reals("coefficients"), count, std::move(offsets));
}

Tensor linear_labels(const Rewrite& r) { return stated_list(r, {"classlabels_ints", "classlabels_strings"}); }

Values highest_score_wins(Rewrite& r, Term scores) {
  return {class_labels(r, linear_labels(r), best_class(scores)),
          post_transformed(scores, r.text("post_transform"))};
}

Values linear_regressor(Rewrite& r) {
  return {post_transformed(linear_scores(r, r.integer("targets"), r.reals("intercepts")),
                           r.text("post_transform"))};
}

Values linear_classifier(Rewrite& r) {
  const Tensor labels = linear_labels(r);
  const std::vector<double> intercepts = r.reals("intercepts");
  if (labels.size() != 2 || intercepts.size() != 1)
    return highest_score_wins(r, linear_scores(r, labels.size(), intercepts));
  const Term score = linear_scores(r, 1, intercepts);
  return {class_labels(r, labels, second_class_above(score, 0)),
          scores_of_two_classes(score, ScoreKind::kProbability, r.text("post_transform"))};
}

// The kernel function of each sample with each of the `count` support vectors.
Term kernel_values(Rewrite& r, int64_t count) {
  const Term x = feature_matrix(r);
  const std::string kernel = r.text("kernel_type");
  const std::vector<double> vectors = r.reals("support_vectors");
  std::vector<double> parameters = r.reals("kernel_params");
  parameters.resize(3);
  const double gamma = parameters[0], offset = parameters[1], degree = parameters[2];
  if (kernel == "RBF") {
    // Expanding the square would save memory, but cancels for features that are far from zero.
    const Term differences = x.unsqueeze({1}) - real_table(r, {count, std::ssize(vectors) / count}, vectors);
    return ((differences * differences).reduce("ReduceSum", {2}, /*keep_axes=*/false) * -gamma).apply("Exp");
  }
  const Term products = weighted_sums(r, x, vectors, count, {});
  if (kernel == "LINEAR") return products;
  if (kernel == "SIGMOID") return (products * gamma + offset).apply("Tanh");
  require(kernel == "POLY", "'kernel_type' has the unknown value {}", quote(kernel));
  return binary("Pow", products * gamma + offset, degree);
}

Values svm_regressor(Rewrite& r) {
  const int64_t count = r.integer("n_supports");
  const Term score = weighted_sums(r, count > 0 ? kernel_values(r, count) : feature_matrix(r),
                                   r.reals("coefficients"), 1, {r.real("rho")});
  if (r.flag("one_class")) return {(score > 0).cast(DType::kFloat) * 2 - 1};
  return {post_transformed(score, r.text("post_transform"))};
}

// One-vs-one classification as two matrices. Each pair of classes has a score, and votes for its first class
// if that is positive.
struct ClassPairs {
  std::vector<double> weights;        // [pairs, support vectors]
  std::vector<double> votes;          // [classes, pairs]: what a positive score changes
  std::vector<double> initial_votes;  // if no score is positive
};

ClassPairs class_pairs(const Ints& counts, const std::vector<double>& coefficients) {
  const int64_t classes = std::ssize(counts), pairs = classes * (classes - 1) / 2;
  Ints starts = {0};
  std::partial_sum(counts.begin(), counts.end(), std::back_inserter(starts));
  const int64_t vectors = starts.back();
  require(std::ssize(coefficients) == (classes - 1) * vectors,
          "'coefficients' does not fit the support vectors");
  require_small_table(static_cast<double>(pairs), static_cast<double>(std::max(vectors, classes)));
  ClassPairs found = {std::vector<double>(pairs * vectors), std::vector<double>(classes * pairs),
                      std::vector<double>(classes)};
  int64_t pair = 0;
  for (int64_t first = 0; first < classes; ++first) {
    for (int64_t second = first + 1; second < classes; ++second, ++pair) {
      for (int64_t i = starts[first]; i < starts[first + 1]; ++i)
        found.weights[pair * vectors + i] = coefficients[(second - 1) * vectors + i];
      for (int64_t i = starts[second]; i < starts[second + 1]; ++i)
        found.weights[pair * vectors + i] = coefficients[first * vectors + i];
      found.votes[first * pairs + pair] = 1;
      found.votes[second * pairs + pair] = -1;
      ++found.initial_votes[second];
    }
  }
  return found;
}

Values svm_classifier(Rewrite& r) {
  const Tensor labels = linear_labels(r);
  const Ints counts = r.integers("vectors_per_class");
  const int64_t vectors = std::accumulate(counts.begin(), counts.end(), int64_t{0}, checked_add);
  const std::vector<double> rho = r.reals("rho");
  require(!rho.empty(), "'rho' is missing");
  if (vectors == 0) return highest_score_wins(r, linear_scores(r, labels.size(), {rho.front()}));

  const ClassPairs pairs = class_pairs(counts, r.reals("coefficients"));
  const Term scores = weighted_sums(r, kernel_values(r, vectors), pairs.weights, std::ssize(rho), rho);
  const Term votes =
      weighted_sums(r, (scores > 0).cast(DType::kFloat), pairs.votes, labels.size(), pairs.initial_votes);
  const Term label = class_labels(r, labels, best_class(votes));
  if (!r.wants(1)) return {label};
  const std::string transform = r.text("post_transform");
  if (!r.reals("prob_a").empty())
    return {label, post_transformed(class_probabilities(r, scores, labels.size()), transform)};
  if (rho.size() > 1) return {label, post_transformed(scores, transform)};
  return {label, scores_of_two_classes(
                     scores, transform == "NONE" ? ScoreKind::kMargin : ScoreKind::kProbability, transform)};
}

constexpr Decomposition kMlLinearModelsDecompositions[] = {
    {"LinearClassifier", linear_classifier, kMlDomain},
    {"LinearRegressor", linear_regressor, kMlDomain},
    {"SVMClassifier", svm_classifier, kMlDomain},
    {"SVMRegressor", svm_regressor, kMlDomain},
};

}  // namespace

Decompositions ml_linear_models_decompositions() { return kMlLinearModelsDecompositions; }

}  // namespace nnferry::opset
