#include "opset/rules.h"
#include "opset/shared/axes.h"
#include "opset/shared/elementwise.h"
#include "opset/shared/indices.h"

namespace nnferry::opset {
namespace {

// The element at each label along axis 1.
Term at_labels(Rewrite& r, Term x, Term labels) {
  if (r.target().has("GatherElements"))
    return x.apply("GatherElements", {labels.unsqueeze({1})}, {{"axis", 1}}).squeeze({1});
  const Term flat_labels = labels.reshape({-1});
  const Term row_starts = positions(flat_labels.size(0)) * x.size(1);
  return take(move_axis(x, 1, -1).reshape({-1}), 0, row_starts + flat_labels).reshape({labels.sizes()});
}

Term loss_of(Rewrite& r, Term log_likelihoods, const std::optional<Term>& class_weights) {
  require(log_likelihoods.rank() >= 2, "the input must have a batch axis and a class axis");
  Term labels = r.input(1).cast(DType::kInt64);
  std::optional<Term> counts;
  if (r.has("ignore_index")) {
    counts = equals(labels, r.term(r.constant(Tensor::scalar(r.integer("ignore_index"))))).apply("Not");
    labels = labels * counts->cast(DType::kInt64);
  }

  Term losses = -at_labels(r, log_likelihoods, labels);
  std::optional<Term> weights;
  if (class_weights) {
    weights = take(widened(*class_weights), 0, labels);
    losses = losses * *weights;
  }
  if (counts) {
    losses = where(*counts, losses, losses.like(0));
    weights = weights ? where(*counts, *weights, losses.like(0)) : counts->cast(losses.dtype());
  }

  const std::string reduction = r.text("reduction");
  if (reduction == "none") return losses;
  const auto total = [](Term x) { return x.reduce("ReduceSum", iota(x.rank()), false); };
  if (reduction == "sum") return total(losses);
  return total(losses) / (weights ? total(*weights) : labels.apply("Size").cast(losses.dtype()));
}

Values negative_log_likelihood(Rewrite& r) {
  return {loss_of(r, widened(r.input(0)), r.optional_input("weight")).cast(r.input(0).dtype())};
}

Values softmax_cross_entropy(Rewrite& r) {
  const Term log_probabilities = widened(r.input(0)).apply("LogSoftmax", {}, {{"axis", 1}});
  const DType type = r.input(0).dtype();
  Values outputs = {loss_of(r, log_probabilities, r.optional_input("weights")).cast(type)};
  if (r.wants(1)) outputs.push_back(log_probabilities.cast(type));
  return outputs;
}

constexpr Decomposition kLossDecompositions[] = {
    {"NegativeLogLikelihoodLoss", negative_log_likelihood},
    {"SoftmaxCrossEntropyLoss", softmax_cross_entropy},
};

}  // namespace

Decompositions loss_decompositions() { return kLossDecompositions; }

}  // namespace nnferry::opset
