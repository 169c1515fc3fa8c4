#include "opset/decompose/ml/predictions.h"

#include <numbers>
#include <utility>

#include "base/text.h"
#include "opset/shared/indices.h"

namespace nnferry::opset {
namespace {

// Runtimes define it by Winitzki's approximation of the inverse error function.
Term normal_quantile(Term probability) {
  constexpr double kA = 0.147;
  const Term x = probability * 2 - 1;
  const Term logarithm = (-(x * x)).apply("Log1p");
  const Term middle = logarithm * 0.5 + 2 / (std::numbers::pi * kA);
  const Term excess = logarithm * (-1 / kA);
  const Term root = (middle * middle + excess).apply("Sqrt");
  // root - middle, in a form that does not cancel for either sign of `middle`.
  const Term gap = excess / (root + middle.apply("Abs")) + (-middle).apply("Relu") * 2;
  return x.apply("Sign") * (gap * 2).apply("Sqrt");
}

// Scores of zero stay zero.
Term softmax_of_nonzero(Term scores) {
  constexpr double kZero = 1e-7;
  const Term weights = (scores - scores.reduce("ReduceMax", {1})).apply("Exp") *
                       (scores.apply("Abs") > kZero).cast(scores.dtype());
  return weights / weights.reduce("ReduceSum", {1});
}

}  // namespace

Term feature_matrix(Rewrite& r, DType type) {
  const Term x = r.input(0).cast(type);
  return x.rank() == 1 ? x.unsqueeze({0}) : x;
}

Term real_table(Rewrite& r, Ints shape, std::vector<double> values, DType type) {
  require(element_count(shape) == std::ssize(values), "{} values do not fill the shape {}", values.size(),
          to_string(shape));
  return r.term(r.constant(Tensor::of(std::move(shape), std::move(values)).cast(type)));
}

Tensor stated_list(const Rewrite& r, std::initializer_list<std::string_view> names) {
  for (const std::string_view name : names) {
    const std::optional<Tensor> list = r.tensor(name);
    if (list && list->size() > 0) return list->reshaped({list->size()});
  }
  fail("'{}' or one of its relatives must have values", *names.begin());
}

Term post_transformed(Term scores, const std::string& transform) {
  if (transform == "PROBIT") return normal_quantile(scores);
  if (transform == "NONE" || scores.fixed_size(1) == 1) return scores;
  if (transform == "LOGISTIC") return scores.apply("Sigmoid");
  if (transform == "SOFTMAX") return scores.apply("Softmax", {}, {{"axis", 1}});
  require(transform == "SOFTMAX_ZERO", "'post_transform' has the unknown value {}", quote(transform));
  return softmax_of_nonzero(scores);
}

Term scores_of_two_classes(Term score, ScoreKind kind, const std::string& transform) {
  if (transform == "PROBIT") unsupported("PROBIT is not defined for two classes that share one score");
  if (transform == "LOGISTIC") return concat({-score, score}, 1).apply("Sigmoid");
  return concat({kind == ScoreKind::kProbability ? 1 - score : -score, score}, 1);
}

Term best_class(Term scores) { return scores.apply("ArgMax", {}, {{"axis", 1}, {"keepdims", 0}}); }

Term second_class_above(Term score, double threshold) {
  return (score > threshold).cast(DType::kInt64).squeeze({1});
}

Term class_labels(Rewrite& r, const Tensor& labels, Term classes) {
  if (is_integer(labels.dtype()) && labels.ints() == iota(labels.size())) return classes.cast(labels.dtype());
  return take(r.term(r.constant(labels)), 0, classes);
}

}  // namespace nnferry::opset
