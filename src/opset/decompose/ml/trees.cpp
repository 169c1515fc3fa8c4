// Tree ensembles: from the leaves that a sample reaches to its scores and its label.

#include <algorithm>
#include <cmath>
#include <functional>
#include <limits>

#include "opset/decompose/ml/leaves.h"
#include "opset/decompose/ml/predictions.h"
#include "opset/forms/forms.h"
#include "opset/shared/coordinates.h"

namespace nnferry::opset {
namespace {

using FindLeaves = CombineLeaves (*)(Rewrite&, Term, const BinaryTrees&);

// TreeEnsemble numbers the choices that the older operators name.
std::string named_choice(const Rewrite& r, std::string_view name, const std::vector<std::string>& choices) {
  if (r.node().op_type != "TreeEnsemble") return r.text(name);
  const int64_t number = r.integer(name);
  require(number >= 0 && number < std::ssize(choices), "'{}' has the unknown value {}", name, number);
  return choices[number];
}

class Ensemble {
 public:
  Ensemble(Rewrite& r, FindLeaves find_leaves)
      : r_(r),
        type_(r.input(0).dtype() == DType::kDouble ? DType::kDouble : DType::kFloat),
        trees_(read_binary_trees(r, type_)),
        combine_(find_leaves(r, feature_matrix(r, type_), trees_)),
        transform_(
            named_choice(r, "post_transform", {"NONE", "SOFTMAX", "LOGISTIC", "SOFTMAX_ZERO", "PROBIT"})),
        base_(tree_reals(r, "base_values")),
        targets_(r.term(r.node().outputs().back()).fixed_size(1)) {}

  Values regress() {
    const std::string aggregate = named_choice(r_, "aggregate_function", {"AVERAGE", "SUM", "MIN", "MAX"});
    Term scores = aggregate == "MIN" || aggregate == "MAX" ? extremes(aggregate == "MAX") : sums(leaf_sums());
    if (aggregate == "AVERAGE") scores = scores / trees_.roots.size();
    return {post_transformed(with_base(scores), transform_).cast(Builder::dtype(r_.node().output()))};
  }

  Values classify() {
    const Tensor labels = stated_list(r_, {"classlabels_int64s", "classlabels_strings"});
    const Term scores = with_base(sums_in_any_order()).cast(DType::kFloat);
    const Ints classes = r_.integers("class_ids");
    const bool has_one_score =
        targets_ == 2 && !classes.empty() && std::ranges::count(classes, classes[0]) == std::ssize(classes);
    if (!has_one_score)
      return {class_labels(r_, labels, best_class(eligible(scores))), post_transformed(scores, transform_)};

    // The score decides for or against the second class, whichever class the leaves name.
    const ScoreKind kind = has_negative_weight() ? ScoreKind::kMargin : ScoreKind::kProbability;
    const Term score = scores.slice(1, classes[0], classes[0] + 1);
    const Term label =
        class_labels(r_, labels, second_class_above(score, kind == ScoreKind::kMargin ? 0 : 0.5));
    const bool implies_first = classes[0] == 0 && base_.size() < 2;
    return {label, implies_first ? scores_of_two_classes(score, kind, transform_)
                                 : post_transformed(scores, transform_)};
  }

 private:
  using Weights = std::vector<BinaryTrees::Weight>;

  // [leaves, targets]: the weights of each leaf, combined with `initial`.
  std::vector<double> leaf_table(double initial, const std::function<double(double, double)>& combine) const {
    require_small_table(static_cast<double>(trees_.leaves.size()), static_cast<double>(targets_));
    std::vector<double> table(trees_.leaves.size() * targets_, initial);
    for (size_t leaf = 0; leaf < trees_.leaves.size(); ++leaf) {
      for (const auto& [target, value] : trees_.leaves[leaf]) {
        require(target >= 0 && target < targets_, "class or target {} is outside [0, {})", target, targets_);
        table[leaf * targets_ + target] = combine(table[leaf * targets_ + target], value);
      }
    }
    return table;
  }

  std::vector<double> leaf_sums() const { return leaf_table(0, std::plus()); }

  Term combined_leaves(std::vector<double> table, const std::string& reduction) const {
    return combine_(real_table(r_, {std::ssize(trees_.leaves), targets_}, std::move(table), type_),
                    reduction);
  }

  Term sums(std::vector<double> table) const { return combined_leaves(std::move(table), "ReduceSum"); }

  // A target without any weight gets 0.
  Term extremes(bool largest) const {
    const double none = (largest ? -1 : 1) * std::numeric_limits<double>::infinity();
    const auto better = [&](double a, double b) { return largest ? std::max(a, b) : std::min(a, b); };
    const Term best = combined_leaves(leaf_table(none, better), largest ? "ReduceMax" : "ReduceMin");
    return where(largest ? best > none : best < none, best, best.like(0));
  }

  // Votes often tie, and rounding must not decide the label then. So each weight is split into a coarse part,
  // whose sums are exact, and a rest that is too small for its rounding to matter.
  Term sums_in_any_order() const {
    std::vector<double> coarse = leaf_sums(), rest = coarse;
    double largest = 0;
    for (const double weight : coarse) largest = std::max(largest, std::abs(weight));
    largest *= static_cast<double>(trees_.roots.size());
    if (type_ == DType::kDouble || !std::isnormal(largest)) return sums(std::move(coarse));
    const double step = std::ldexp(1, std::ilogb(largest) + 2 - std::numeric_limits<float>::digits);
    for (size_t i = 0; i < coarse.size(); ++i) {
      coarse[i] = std::round(coarse[i] / step) * step;
      rest[i] -= coarse[i];
    }
    const Term total = sums(std::move(coarse));
    return std::ranges::count(rest, 0) == std::ssize(rest) ? total : total + sums(std::move(rest));
  }

  Term with_base(Term scores) const {
    if (base_.empty()) return scores;
    std::vector<double> all = base_;
    all.resize(targets_);
    return scores + real_table(r_, {targets_}, all, type_);
  }

  bool has_negative_weight() const {
    return std::ranges::any_of(tree_reals(r_, "class_weights"), [](double weight) { return weight < 0; });
  }

  // A class without a base value or a weight in a reached leaf cannot win. Where the weights are votes, it
  // loses anyway.
  Term eligible(Term scores) const {
    const auto has_vote = [](const Weights& leaf) {
      return std::ranges::any_of(leaf, [](const BinaryTrees::Weight& weight) { return weight.value > 0; });
    };
    const bool are_votes =
        base_.empty() && !has_negative_weight() && std::ranges::all_of(trees_.leaves, has_vote);
    if (are_votes || std::ssize(base_) == targets_) return scores;
    std::vector<double> named = leaf_table(0, [](double, double) { return 1; });
    for (size_t i = 0; i < named.size(); ++i) named[i] += i % targets_ < base_.size() ? 1 : 0;
    const Term is_unnamed = (1 - sums(std::move(named)).cast(DType::kFloat)).apply("Relu");
    return scores + is_unnamed * std::numeric_limits<float>::lowest();
  }

  Rewrite& r_;
  DType type_;
  BinaryTrees trees_;
  CombineLeaves combine_;
  std::string transform_;
  std::vector<double> base_;
  int64_t targets_;
};

Values ensemble_outputs(Rewrite& r, FindLeaves find_leaves) {
  if (r.node().outputs().back() == nullptr) unsupported("its scores are omitted");
  Ensemble ensemble(r, find_leaves);
  return r.node().op_type == "TreeEnsembleClassifier" ? ensemble.classify() : ensemble.regress();
}

Values walked_trees(Rewrite& r) { return ensemble_outputs(r, leaves_by_walking); }

constexpr Decomposition kMlTreesDecompositions[] = {
    {"TreeEnsemble", walked_trees, kMlDomain},
    {"TreeEnsembleClassifier", walked_trees, kMlDomain},
    {"TreeEnsembleRegressor", walked_trees, kMlDomain},
};

}  // namespace

Values trees_as_products(Rewrite& r) { return ensemble_outputs(r, leaves_by_products); }

Values trees_without_indices(Rewrite& r) {
  only_if(!r.target().has("Gather", DType::kInt32) || !r.target().has("Less"));
  return trees_as_products(r);
}

Decompositions ml_trees_decompositions() { return kMlTreesDecompositions; }

}  // namespace nnferry::opset
