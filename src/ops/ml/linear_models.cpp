// Linear models and support vector machines.
#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

#include "base/budget.h"
#include "ops/core/prepared.h"
#include "ops/ml/lookup.h"
#include "ops/ml/scores.h"
#include "ops/traits/axes.h"
#include "ops/traits/cost.h"

namespace nnferry {
namespace {

using Features = std::span<const double>;

// Unlike a plain loop, transform_reduce adds several terms at once.
double dot(Features a, Features b) { return std::transform_reduce(a.begin(), a.end(), b.begin(), 0.0); }

Scores sized_list(const Operands& op, std::string_view name, int64_t length) {
  Scores values = op.reals(name);
  require(std::ssize(values) == length, "'{}' has {} values; it needs {}", name, values.size(), length);
  return values;
}

// Weight vectors or support vectors, and the kernel function that compares each with a row of features.
struct KernelVectors {
  enum class Kernel { kLinear, kPolynomial, kRadial, kSigmoid };

  Scores values;
  int64_t count;
  Kernel kernel = Kernel::kLinear;
  double gamma = 0;
  double offset = 0;
  double degree = 0;

  static KernelVectors coefficients(const Operands& op, int64_t count) {
    return {op.reals("coefficients"), count};
  }

  static KernelVectors support(const Operands& op, int64_t count) {
    const auto kernel = op.choice<Kernel>("kernel_type", {"LINEAR", "POLY", "RBF", "SIGMOID"});
    const Scores settings =
        op.reals("kernel_params").empty() ? Scores(3) : sized_list(op, "kernel_params", 3);
    return {op.reals("support_vectors"), count, kernel, settings[0], settings[1], settings[2]};
  }

  void check_against(const Operands& op) const {
    require(count > 0 && !values.empty() && std::ssize(values) % count == 0,
            "{} coefficients do not divide into {} vectors", values.size(), count);
    unify(feature_matrix_shape(op)[1], std::ssize(values) / count, "the features of the input and the model");
  }

  double similarity(Features a, Features b) const {
    if (kernel == Kernel::kLinear) return dot(a, b);
    if (kernel == Kernel::kPolynomial) return std::pow(gamma * dot(a, b) + offset, degree);
    if (kernel == Kernel::kSigmoid) return std::tanh(gamma * dot(a, b) + offset);
    const auto squared_gap = [](double x, double y) { return (x - y) * (x - y); };
    return std::exp(-gamma *
                    std::transform_reduce(a.begin(), a.end(), b.begin(), 0.0, std::plus(), squared_gap));
  }

  Scores similarities(Features x) const {
    spend_work(times(kWorkOfAProduct, values.size()));
    Scores scores(count);
    for (int64_t i = 0; i < count; ++i)
      scores[i] = similarity(x, Features(values).subspan(i * x.size(), x.size()));
    return scores;
  }
};

struct LinearRegressor {
  KernelVectors weights;
  Scores intercepts;
  PostTransform transform;

  static LinearRegressor with_targets(const Operands& op, int64_t targets) {
    return {KernelVectors::coefficients(op, targets),
            op.reals("intercepts").empty() ? Scores() : sized_list(op, "intercepts", targets),
            read_post_transform(op)};
  }
  static LinearRegressor read(const Operands& op) { return with_targets(op, op.integer("targets")); }

  void infer(Infer& c) const {
    weights.check_against(c);
    c.set_shape(0, {feature_matrix_shape(c)[0], weights.count});
  }

  Scores raw_scores(Features x) const {
    Scores scores = weights.similarities(x);
    for (size_t i = 0; i < intercepts.size(); ++i) scores[i] += intercepts[i];
    return scores;
  }

  void eval(Eval& c) const {
    const FeatureRows rows(c.input(0));
    regress_rows(c, rows, [&](int64_t row) { return transformed(raw_scores(rows[row]), transform); });
  }
};

Tensor read_labels(const Operands& op) {
  return one_list_of(op, {"classlabels_ints", "classlabels_strings"});
}

struct LinearClassifier {
  LinearRegressor model;
  Tensor labels;

  static LinearClassifier read(const Operands& op) {
    const Tensor labels = read_labels(op);
    const bool one_score = labels.size() == 2 && op.reals("intercepts").size() == 1;
    return {LinearRegressor::with_targets(op, one_score ? 1 : labels.size()), labels};
  }

  void infer(Infer& c) const {
    model.weights.check_against(c);
    infer_classifier(c, labels, labels.size());
  }

  void eval(Eval& c) const {
    const FeatureRows rows(c.input(0));
    classify_rows(c, rows, labels, [&](int64_t row) -> Prediction {
      Scores scores = model.raw_scores(rows[row]);
      if (std::ssize(scores) < labels.size())
        return {scores[0] > 0, both_classes(scores[0], Scale::kProbability, model.transform)};
      return {argmax_of(scores), transformed(std::move(scores), model.transform)};
    });
  }
};

struct SvmRegressor {
  KernelVectors vectors;
  Scores coefficients;
  double rho;
  bool one_class;
  PostTransform transform;

  static SvmRegressor read(const Operands& op) {
    const int64_t count = op.integer("n_supports");
    return {count > 0 ? KernelVectors::support(op, count) : KernelVectors::coefficients(op, 1),
            count > 0 ? sized_list(op, "coefficients", count) : Scores{1}, op.real("rho"),
            op.flag("one_class"), read_post_transform(op)};
  }

  void infer(Infer& c) const {
    vectors.check_against(c);
    c.set_shape(0, {feature_matrix_shape(c)[0], 1});
  }

  void eval(Eval& c) const {
    const FeatureRows rows(c.input(0));
    regress_rows(c, rows, [&](int64_t row) {
      const double score = dot(vectors.similarities(rows[row]), coefficients) + rho;
      return one_class ? Scores{score > 0 ? 1.0 : -1.0} : transformed({score}, transform);
    });
  }
};

// Pairwise coupling: the probability of each class, given wins[i][j], the probability of class i against j
// alone. This is the second method of Wu, Lin and Weng (2004). It minimizes p'Qp one coordinate at a time,
// with LIBSVM's stopping rule.
Scores coupled_probabilities(const std::vector<Scores>& wins) {
  constexpr int kMaxRounds = 100;
  const size_t classes = wins.size();
  std::vector<Scores> q(classes, Scores(classes));
  for (size_t i = 0; i < classes; ++i) {
    for (size_t j = 0; j < classes; ++j) {
      if (i == j) continue;
      q[i][i] += wins[j][i] * wins[j][i];
      q[i][j] = -wins[j][i] * wins[i][j];
    }
  }
  Scores p(classes, 1.0 / classes);
  const auto residuals = [&] {
    spend_work(times(kWorkOfAProduct, classes, classes));
    Scores qp;
    for (const Scores& row : q) qp.push_back(dot(row, p));
    const double objective = dot(p, qp);
    for (double& value : qp) value -= objective;
    return qp;
  };
  const auto is_small = [&](double residual) { return std::abs(residual) < 0.005 / classes; };
  for (int round = 0; round < kMaxRounds && !std::ranges::all_of(residuals(), is_small); ++round) {
    for (size_t i = 0; i < classes; ++i) {
      const double step = -residuals()[i] / q[i][i];
      p[i] += step;
      for (double& value : p) value /= 1 + step;
    }
  }
  return p;
}

// With support vectors, classification is one-vs-one: each pair of classes has a score and casts a vote.
// Without them, each class has a linear score.
struct SvmClassifier {
  Tensor labels;
  PostTransform transform;
  KernelVectors vectors;
  Ints class_starts;  // the index of each class's first support vector, then the total count
  Scores coefficients;
  Scores rho;
  Scores slopes;  // with `shifts`, the Platt scaling that turns a pair's score into a probability
  Scores shifts;

  static SvmClassifier read(const Operands& op) {
    SvmClassifier svm = {read_labels(op), read_post_transform(op)};
    const int64_t classes = svm.labels.size();
    svm.class_starts = {0};
    for (const int64_t count : op.integers("vectors_per_class")) {
      require(count >= 0, "'vectors_per_class' has the negative count {}", count);
      svm.class_starts.push_back(checked_add(svm.class_starts.back(), count));
    }
    if (!svm.is_pairwise()) {
      svm.vectors = KernelVectors::coefficients(op, classes);
      svm.rho = op.reals("rho");
      require(!svm.rho.empty(), "'rho' is missing");
      return svm;
    }
    require(classes >= 2 && std::ssize(svm.class_starts) == classes + 1,
            "'vectors_per_class' needs one count for each of at least two classes");
    const int64_t pairs = classes * (classes - 1) / 2;
    svm.vectors = KernelVectors::support(op, svm.class_starts.back());
    svm.coefficients = sized_list(op, "coefficients", checked_multiply(classes - 1, svm.vectors.count));
    svm.rho = sized_list(op, "rho", pairs);
    if (!op.reals("prob_a").empty()) svm.slopes = sized_list(op, "prob_a", pairs);
    svm.shifts = sized_list(op, "prob_b", std::ssize(svm.slopes));
    return svm;
  }

  bool is_pairwise() const { return class_starts.back() > 0; }

  void infer(Infer& c) const {
    vectors.check_against(c);
    const bool scores_pairs = is_pairwise() && slopes.empty() && labels.size() > 2;
    infer_classifier(c, labels, scores_pairs ? std::ssize(rho) : labels.size());
  }

  // What the support vectors of one class add to its score against another.
  double share(const Scores& similarities, int64_t of, int64_t against) const {
    const int64_t start = class_starts[of];
    const int64_t count = class_starts[of + 1] - start;
    const int64_t row = against > of ? against - 1 : against;
    return dot(Features(similarities).subspan(start, count),
               Features(coefficients).subspan(row * vectors.count + start, count));
  }

  Prediction by_votes(const Scores& similarities) const {
    constexpr double kLeastProbability = 1e-7;
    const int64_t classes = labels.size();
    spend_work(times(classes, classes) + times(kWorkOfAProduct, coefficients.size()));
    Scores votes(classes);
    Scores scores;
    std::vector<Scores> wins(classes, Scores(classes));
    for (int64_t i = 0; i < classes; ++i) {
      for (int64_t j = i + 1; j < classes; ++j) {
        const size_t pair = scores.size();
        scores.push_back(share(similarities, i, j) + share(similarities, j, i) + rho[pair]);
        ++votes[scores[pair] > 0 ? i : j];
        if (slopes.empty()) continue;
        wins[i][j] = std::clamp(logistic(-scores[pair] * slopes[pair] - shifts[pair]), kLeastProbability,
                                1 - kLeastProbability);
        wins[j][i] = 1 - wins[i][j];
      }
    }
    if (!slopes.empty()) scores = coupled_probabilities(wins);
    if (scores.size() > 1) return {argmax_of(votes), transformed(scores, transform)};
    const Scale scale = transform == PostTransform::kNone ? Scale::kMargin : Scale::kProbability;
    return {argmax_of(votes), both_classes(scores[0], scale, transform)};
  }

  void eval(Eval& c) const {
    const FeatureRows rows(c.input(0));
    classify_rows(c, rows, labels, [&](int64_t row) -> Prediction {
      Scores scores = vectors.similarities(rows[row]);
      if (is_pairwise()) return by_votes(scores);
      for (double& score : scores) score += rho[0];
      return {argmax_of(scores), transformed(scores, transform)};
    });
  }
};

Dim linear_model_cost(const Operands& op) {
  return count_without_last(op.shape(0)) * std::ssize(op.reals("coefficients"));
}

constexpr Operator kLinearModelsOperators[] = {
    define<LinearRegressor::read>("LinearRegressor", kMachineLearning, feature_rows, linear_model_cost),
    define<LinearClassifier::read>("LinearClassifier", kMachineLearning, feature_rows, linear_model_cost),
    define<SvmRegressor::read>("SVMRegressor", kMachineLearning, feature_rows),
    define<SvmClassifier::read>("SVMClassifier", kMachineLearning, feature_rows),
};

constexpr Preparer kLinearModelsPreparers[] = {
    {"LinearRegressor", prepare<LinearRegressor::read>},
    {"LinearClassifier", prepare<LinearClassifier::read>},
    {"SVMRegressor", prepare<SvmRegressor::read>},
    {"SVMClassifier", prepare<SvmClassifier::read>},
};

}  // namespace

Operators linear_models_operators() { return kLinearModelsOperators; }
std::span<const Preparer> linear_models_preparers() { return kLinearModelsPreparers; }

}  // namespace nnferry
