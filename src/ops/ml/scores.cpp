#include "ops/ml/scores.h"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <utility>

#include "ops/tensor/movement.h"

namespace nnferry {
namespace {

// The normal quantile by Winitzki's approximation of the inverse error function, good to three digits. Both
// ONNX Runtime and the standard's reference use it, so the exact quantile would disagree with them.
double probit(double probability) {
  constexpr double kA = 0.147;
  const double x = 2 * probability - 1;
  const double logarithm = std::log1p(-x * x);
  const double middle = 2 / (std::numbers::pi * kA) + logarithm / 2;
  return std::copysign(std::sqrt(2 * (std::sqrt(middle * middle - logarithm / kA) - middle)), x);
}

void softmax_of_scores(Scores& scores, bool keeps_zeros) {
  constexpr double kZero = 1e-7;
  const double top = std::ranges::max(scores);
  double sum = 0;
  for (double& score : scores) {
    score = keeps_zeros && std::abs(score) <= kZero ? 0 : std::exp(score - top);
    sum += score;
  }
  for (double& score : scores) score /= sum;
}

}  // namespace

Shape feature_matrix_shape(const Operands& op) {
  if (!op.input(0).shape) return unknown_shape(2);
  return op.rank(0) == 1 ? Shape{1, op.shape(0)[0]} : op.shape(0, 2);
}

PostTransform read_post_transform(const Operands& op) {
  return op.choice<PostTransform>("post_transform",
                                  {"NONE", "SOFTMAX", "LOGISTIC", "SOFTMAX_ZERO", "PROBIT"});
}

double logistic(double score) { return 1 / (1 + std::exp(-score)); }

Scores transformed(Scores scores, PostTransform transform) {
  if (transform == PostTransform::kProbit) {
    std::ranges::transform(scores, scores.begin(), probit);
  } else if (scores.size() > 1 && transform == PostTransform::kLogistic) {
    std::ranges::transform(scores, scores.begin(), logistic);
  } else if (scores.size() > 1 && transform != PostTransform::kNone) {
    softmax_of_scores(scores, transform == PostTransform::kSoftmaxZero);
  }
  return scores;
}

Scores both_classes(double score, Scale scale, PostTransform transform) {
  if (transform == PostTransform::kProbit)
    unsupported("PROBIT is not defined for two classes that share one score");
  if (transform == PostTransform::kLogistic) return {logistic(-score), logistic(score)};
  return {scale == Scale::kProbability ? 1 - score : -score, score};
}

int64_t argmax_of(const Scores& scores) { return std::ranges::max_element(scores) - scores.begin(); }

void infer_classifier(Infer& c, const Tensor& labels, int64_t scores_per_row) {
  const Dim rows = feature_matrix_shape(c)[0];
  c.set_dtype(0, labels.dtype());
  c.set_shape(0, {rows});
  c.set_shape(1, {rows, scores_per_row});
}

void classify_rows(Eval& c, const FeatureRows& rows, const Tensor& labels, const Classify& predict) {
  Ints chosen;
  chosen.reserve(rows.count());
  Scores scores;
  for (int64_t row = 0; row < rows.count(); ++row) {
    const Prediction prediction = predict(row);
    chosen.push_back(prediction.label);
    scores.insert(scores.end(), prediction.scores.begin(), prediction.scores.end());
  }
  c.set(0, take(labels, {rows.count()}, chosen));
  c.set(1, std::move(scores));
}

void regress_rows(Eval& c, const FeatureRows& rows, const Regress& predict) {
  Scores scores;
  for (int64_t row = 0; row < rows.count(); ++row) {
    const Scores targets = predict(row);
    scores.insert(scores.end(), targets.begin(), targets.end());
  }
  c.set(0, std::move(scores));
}

}  // namespace nnferry
