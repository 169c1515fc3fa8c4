// NegativeLogLikelihoodLoss, and SoftmaxCrossEntropyLoss, which applies a log-softmax first.
#include <cmath>
#include <numeric>

#include "ops/core/operator.h"
#include "ops/core/rows.h"
#include "ops/core/scalar_formulas.h"
#include "ops/traits/axes.h"

namespace nnferry {
namespace {

constexpr int64_t kClassAxis = 1;

Tensor log_probabilities(const Tensor& scores) {
  return map_rows(scores, Rows(scores.shape(), kClassAxis), [](std::span<double> row) {
    const double log_sum = std::accumulate(row.begin() + 1, row.end(), row.front(), log_add_exp);
    for (double& value : row) value -= log_sum;
  });
}

struct Loss {
  enum class Reduction { kMean, kSum, kNone };
  bool takes_scores;
  Reduction reduction;
  std::optional<int64_t> ignored;

  template <bool kTakesScores>
  static Loss read(const Operands& op) {
    return {kTakesScores, op.choice<Reduction>("reduction", {"mean", "sum", "none"}),
            op.has("ignore_index") ? std::optional(op.integer("ignore_index")) : std::nullopt};
  }

  void infer(Infer& c) const {
    if (reduction != Reduction::kNone) c.set_shape(0, {});
    require(c.rank(0) >= 2, "the input must have a batch axis and a class axis, but has rank {}", c.rank(0));
    c.set_shape(1, c.shape(0));
    Shape samples = c.shape(0);
    samples.erase(samples.begin() + kClassAxis);
    if (c.input(1).shape)
      samples = unify(samples, c.shape(1), "the input without its class axis and the labels");
    if (reduction == Reduction::kNone) c.set_shape(0, samples);
    if (c.has_input(2)) unify(c.shape(2, 1)[0], c.shape(0)[kClassAxis], "the numbers of weights and classes");
  }

  void eval(Eval& c) const {
    const Tensor input = takes_scores ? log_probabilities(c.input(0)) : c.input(0);
    c.set(1, input);
    const Rows rows(input.shape(), kClassAxis);
    const Elements<double> log_likelihoods = input.as<double>();
    const Ints labels = c.input(1).ints();
    const std::vector<double> weights =
        c.has_input(2) ? c.input(2).as<double>().copy() : std::vector<double>();

    std::vector<double> losses(labels.size());
    double total_weight = 0;
    for (int64_t row = 0; row < std::ssize(labels); ++row) {
      const int64_t label = labels[row];
      if (label == ignored) continue;
      require(label >= 0 && label < rows.length, "label {} is outside [0, {})", label, rows.length);
      const double weight = weights.empty() ? 1 : weights[label];
      losses[row] = -weight * log_likelihoods[rows.position(row, label)];
      total_weight += weight;
    }
    if (reduction == Reduction::kNone) return c.set(0, std::move(losses));
    const double total = std::accumulate(losses.begin(), losses.end(), 0.0);
    c.set(0, Tensor::scalar(reduction == Reduction::kMean ? total / total_weight : total));
  }
};

AxisMap loss_axes(const AxisQuery& query) {
  if (query.op.text("reduction") != "none") combines_elements();
  return batch_first<0, 1>(query);
}

constexpr Operator kLossOperators[] = {
    define<Loss::read<false>>("NegativeLogLikelihoodLoss", loss_axes),
    define<Loss::read<true>>("SoftmaxCrossEntropyLoss", loss_axes),
};

}  // namespace

Operators loss_operators() { return kLossOperators; }

}  // namespace nnferry
