#include <algorithm>
#include <functional>
#include <limits>
#include <utility>

#include "ops/core/prepared.h"
#include "ops/ml/forest_walk.h"
#include "ops/ml/lookup.h"
#include "ops/ml/scores.h"
#include "ops/traits/axes.h"

namespace nnferry {
namespace {

using Aggregate = Forest::Aggregate;

int64_t read_targets(const Operands& op, std::string_view leaf_targets) {
  const Ints used = op.integers(leaf_targets);
  const int64_t targets = op.integer("n_targets", used.empty() ? 1 : checked_add(std::ranges::max(used), 1));
  require(targets > 0, "'n_targets' is {}; it must be positive", targets);
  return targets;
}

template <class Enum>
Enum numbered_choice(const Operands& op, std::string_view name, Enum last) {
  const int64_t number = op.integer(name);
  require(number >= 0 && number <= static_cast<int>(last), "'{}' is {}; it must lie in [0, {}]", name, number,
          static_cast<int>(last));
  return static_cast<Enum>(number);
}

Scores plus_base(ForestWalk::Sums sums, const Scores& base) {
  Scores scores(sums.size());
  for (size_t i = 0; i < sums.size(); ++i) scores[i] = sums[i].value_or(0) + (i < base.size() ? base[i] : 0);
  return scores;
}

struct TreeRegressor {
  Forest forest;
  int64_t targets;
  Aggregate aggregate;
  Scores base;
  PostTransform transform;

  static TreeRegressor read_regressor(const Operands& op) {
    const int64_t targets = read_targets(op, "target_ids");
    Scores base = reals_or_tensor(op, "base_values");
    require(base.empty() || std::ssize(base) == targets, "there are {} base values for {} targets",
            base.size(), targets);
    return {Forest::from_named_nodes(op, "target", targets), targets,
            op.choice<Aggregate>("aggregate_function", {"AVERAGE", "SUM", "MIN", "MAX"}), std::move(base),
            read_post_transform(op)};
  }

  static TreeRegressor read_ensemble(const Operands& op) {
    const int64_t targets = read_targets(op, "leaf_targetids");
    return {Forest::from_tables(op, targets), targets,
            numbered_choice(op, "aggregate_function", Aggregate::kMax), Scores(),
            numbered_choice(op, "post_transform", PostTransform::kProbit)};
  }

  void infer(Infer& c) const { c.set_shape(0, {feature_matrix_shape(c)[0], targets}); }

  void eval(Eval& c) const {
    const FeatureRows rows(c.input(0));
    ForestWalk walk(forest, rows, aggregate);
    regress_rows(c, rows,
                 [&](int64_t row) { return transformed(plus_base(walk.sums_of(row), base), transform); });
  }
};

struct TreeClassifier {
  Forest forest;
  Tensor labels;
  Scores base;
  PostTransform transform;
  // Set if there are two classes and all leaves name the same one. Their sum then decides for or against the
  // second class, whichever class they name.
  std::optional<int64_t> only_class;
  Scale scale;

  static TreeClassifier read(const Operands& op) {
    const Tensor labels = one_list_of(op, {"classlabels_int64s", "classlabels_strings"});
    Scores base = reals_or_tensor(op, "base_values");
    require(std::ssize(base) <= labels.size(), "there are {} base values for {} classes", base.size(),
            labels.size());
    const Ints classes = op.integers("class_ids");
    const bool one_score = labels.size() == 2 && !classes.empty() &&
                           std::ranges::adjacent_find(classes, std::not_equal_to()) == classes.end();
    const Scores weights = reals_or_tensor(op, "class_weights");
    return {Forest::from_named_nodes(op, "class", labels.size()).without_zero_weights(),
            labels,
            std::move(base),
            read_post_transform(op),
            one_score ? std::optional(classes.front()) : std::nullopt,
            std::ranges::all_of(weights, [](double weight) { return weight >= 0; }) ? Scale::kProbability
                                                                                    : Scale::kMargin};
  }

  void infer(Infer& c) const { infer_classifier(c, labels, labels.size()); }

  Prediction between_two(const Scores& scores) const {
    const auto score = static_cast<float>(scores[*only_class]);
    const bool second_wins = score > (scale == Scale::kProbability ? 0.5 : 0);
    const bool first_is_implied = only_class == 0 && base.size() < 2;
    return {second_wins,
            first_is_implied ? both_classes(score, scale, transform) : transformed(scores, transform)};
  }

  // A class without a weight or a base value cannot win. Scores are compared as floats, so those that are
  // equal in the output also tie here.
  Prediction among_all(ForestWalk::Sums sums) const {
    Scores scores = plus_base(sums, base);
    Scores eligible(scores.size(), -std::numeric_limits<double>::infinity());
    for (size_t i = 0; i < scores.size(); ++i) {
      if (sums[i] || i < base.size()) eligible[i] = static_cast<float>(scores[i]);
    }
    return {argmax_of(eligible), transformed(std::move(scores), transform)};
  }

  void eval(Eval& c) const {
    const FeatureRows rows(c.input(0));
    ForestWalk walk(forest, rows, Aggregate::kSum);
    classify_rows(c, rows, labels, [&](int64_t row) {
      const ForestWalk::Sums sums = walk.sums_of(row);
      return only_class ? between_two(plus_base(sums, base)) : among_all(sums);
    });
  }
};

constexpr Operator kTreeEnsemblesOperators[] = {
    define<TreeRegressor::read_ensemble>("TreeEnsemble", kMachineLearning, feature_rows),
    define<TreeRegressor::read_regressor>("TreeEnsembleRegressor", kMachineLearning, feature_rows),
    define<TreeClassifier::read>("TreeEnsembleClassifier", kMachineLearning, feature_rows),
};

constexpr Preparer kPreparers[] = {
    {"TreeEnsemble", prepare<TreeRegressor::read_ensemble>},
    {"TreeEnsembleRegressor", prepare<TreeRegressor::read_regressor>},
    {"TreeEnsembleClassifier", prepare<TreeClassifier::read>},
};

}  // namespace

Operators tree_ensembles_operators() { return kTreeEnsemblesOperators; }
std::span<const Preparer> tree_ensembles_preparers() { return kPreparers; }

}  // namespace nnferry
