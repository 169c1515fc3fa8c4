#include "opset/decompose/ml/binary_trees.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <map>
#include <set>
#include <utility>

#include "base/text.h"
#include "opset/shared/elementwise.h"

namespace nnferry::opset {
namespace {

// Each level takes several nodes in the result.
constexpr int kMaxTreeDepth = 512;

// Numbered as in TreeEnsemble's 'nodes_modes'.
enum class TreeTest { kAtMost, kBelow, kAtLeast, kAbove, kEqual, kUnequal, kMember, kLeaf };

// A node as the operator states it. Its children are positions in the list of nodes.
struct StatedNode {
  TreeTest test = TreeTest::kLeaf;
  int64_t feature = 0;
  std::vector<double> values;  // the threshold, or the members
  bool nan_is_true = false;
  int64_t if_true = 0;
  int64_t if_false = 0;
  std::vector<BinaryTrees::Weight> weights;
};

struct StatedTrees {
  std::vector<StatedNode> nodes;
  Ints roots;
};

Ints tree_column(const Rewrite& r, const std::string& name, size_t length) {
  Ints values = r.integers(name);
  require(values.size() == length, "'{}' has {} values; it needs {}", name, values.size(), length);
  return values;
}

std::vector<StatedNode> stated_branches(const Rewrite& r, const Ints& tests,
                                        const std::vector<double>& thresholds) {
  const size_t count = tests.size();
  require(thresholds.size() == count, "there are {} thresholds for {} nodes", thresholds.size(), count);
  const Ints features = tree_column(r, "nodes_featureids", count);
  const Ints if_true = tree_column(r, "nodes_truenodeids", count),
             if_false = tree_column(r, "nodes_falsenodeids", count);
  Ints nan_is_true = r.integers("nodes_missing_value_tracks_true");
  nan_is_true.resize(count);
  std::vector<StatedNode> nodes;
  for (size_t i = 0; i < count; ++i) {
    require(tests[i] >= 0 && tests[i] <= static_cast<int>(TreeTest::kLeaf), "node {} has an unknown mode", i);
    nodes.push_back({static_cast<TreeTest>(tests[i]),
                     features[i],
                     {thresholds[i]},
                     nan_is_true[i] != 0,
                     if_true[i],
                     if_false[i]});
  }
  return nodes;
}

// TreeEnsembleClassifier and TreeEnsembleRegressor name a node by the ids of its tree and of itself.
StatedTrees trees_by_ids(const Rewrite& r, const std::string& leaf_prefix) {
  constexpr std::string_view kModes[] = {"BRANCH_LEQ", "BRANCH_LT",  "BRANCH_GTE",    "BRANCH_GT",
                                         "BRANCH_EQ",  "BRANCH_NEQ", "BRANCH_MEMBER", "LEAF"};
  Ints tests;
  for (const std::string& mode : r.texts("nodes_modes"))
    tests.push_back(std::ranges::find(kModes, mode) - kModes);
  StatedTrees stated = {stated_branches(r, tests, tree_reals(r, "nodes_values"))};
  const Ints trees = tree_column(r, "nodes_treeids", tests.size()),
             ids = tree_column(r, "nodes_nodeids", tests.size());
  std::map<std::pair<int64_t, int64_t>, int64_t> places;
  std::set<int64_t> seen;
  for (int64_t i = 0; i < std::ssize(tests); ++i) {
    places[{trees[i], ids[i]}] = i;
    if (seen.insert(trees[i]).second) stated.roots.push_back(i);
  }
  const auto place_of = [&](int64_t tree, int64_t id) {
    const auto entry = places.find({tree, id});
    require(entry != places.end(), "tree {} has no node {}", tree, id);
    return entry->second;
  };
  for (size_t i = 0; i < tests.size(); ++i) {
    StatedNode& node = stated.nodes[i];
    if (node.test == TreeTest::kLeaf) continue;
    node.if_true = place_of(trees[i], node.if_true);
    node.if_false = place_of(trees[i], node.if_false);
  }
  const std::vector<double> weights = tree_reals(r, leaf_prefix + "_weights");
  const Ints leaf_trees = tree_column(r, leaf_prefix + "_treeids", weights.size());
  const Ints leaf_ids = tree_column(r, leaf_prefix + "_nodeids", weights.size());
  const Ints targets = tree_column(r, leaf_prefix + "_ids", weights.size());
  for (size_t i = 0; i < weights.size(); ++i)
    stated.nodes[place_of(leaf_trees[i], leaf_ids[i])].weights.push_back({targets[i], weights[i]});
  return stated;
}

// TreeEnsemble lists its leaves apart from the branches. Its sets of members each end with a NaN.
StatedTrees trees_by_tables(const Rewrite& r) {
  StatedTrees stated = {stated_branches(r, r.integers("nodes_modes"), r.reals("nodes_splits")),
                        r.integers("tree_roots")};
  const size_t count = stated.nodes.size();
  const Ints true_is_leaf = tree_column(r, "nodes_trueleafs", count),
             false_is_leaf = tree_column(r, "nodes_falseleafs", count);
  const std::vector<double> members = r.reals("membership_values");
  auto member = members.begin();
  for (size_t i = 0; i < count; ++i) {
    StatedNode& node = stated.nodes[i];
    if (true_is_leaf[i] != 0) node.if_true = checked_add(node.if_true, std::ssize(stated.nodes));
    if (false_is_leaf[i] != 0) node.if_false = checked_add(node.if_false, std::ssize(stated.nodes));
    if (node.test != TreeTest::kMember) continue;
    const auto end = std::find_if(member, members.end(), [](double value) { return std::isnan(value); });
    node.values.assign(member, end);
    member = end == members.end() ? end : end + 1;
  }
  const std::vector<double> weights = r.reals("leaf_weights");
  const Ints targets = tree_column(r, "leaf_targetids", weights.size());
  for (size_t i = 0; i < weights.size(); ++i) stated.nodes.push_back({.weights = {{targets[i], weights[i]}}});
  return stated;
}

// Every test cuts the number line into intervals that lead to its two children in turn. A binary search among
// the cuts then needs only "below".
class TreeRestater {
 public:
  TreeRestater(const StatedTrees& stated, DType type)
      : stated_(stated), type_(type), numbers_(stated.nodes.size(), -1) {}

  BinaryTrees restate() {
    for (size_t place = 0; place < stated_.nodes.size(); ++place) {
      if (stated_.nodes[place].test != TreeTest::kLeaf) continue;
      numbers_[place] = std::ssize(trees_.leaves);
      trees_.leaves.push_back(stated_.nodes[place].weights);
    }
    for (const int64_t root : stated_.roots) trees_.roots.push_back(number_of(root, 0));
    return std::move(trees_);
  }

 private:
  struct Intervals {
    int64_t feature;
    std::vector<double> cuts;  // ascending. NaN stands for a cut above infinity.
    int64_t children[2];       // of the even intervals, and of the odd ones
    size_t interval_of_nan;
  };

  int64_t number_of(int64_t place, int depth) {
    require(place >= 0 && place < std::ssize(numbers_), "a tree has no node {}", place);
    if (numbers_[place] >= 0) return numbers_[place];
    if (depth == kMaxTreeDepth) unsupported("a tree is more than {} levels deep", kMaxTreeDepth);
    const StatedNode& node = stated_.nodes[place];
    const int64_t if_true = number_of(node.if_true, depth + 1);
    const int64_t if_false = number_of(node.if_false, depth + 1);
    const bool starts_true =
        node.test == TreeTest::kAtMost || node.test == TreeTest::kBelow || node.test == TreeTest::kUnequal;
    const bool nan_is_true = node.nan_is_true || node.test == TreeTest::kUnequal;
    const Intervals intervals = {node.feature,
                                 cuts_of(node),
                                 {starts_true ? if_true : if_false, starts_true ? if_false : if_true},
                                 nan_is_true == starts_true ? 0U : 1U};
    return numbers_[place] = search(intervals, 0, intervals.cuts.size());
  }

  std::vector<double> cuts_of(const StatedNode& node) const {
    if (std::ranges::any_of(node.values, [](double value) { return std::isnan(value); }))
      unsupported("a tree has NaN as a threshold");
    if (node.test == TreeTest::kBelow || node.test == TreeTest::kAtLeast) return {first_from(node.values[0])};
    if (node.test == TreeTest::kAtMost || node.test == TreeTest::kAbove) return {first_above(node.values[0])};
    std::vector<double> cuts;
    for (const double member : std::set(node.values.begin(), node.values.end()))
      cuts.insert(cuts.end(), {first_from(member), first_above(member)});
    return cuts.empty() ? std::vector{first_above(kInfinity)} : cuts;
  }

  // The lowest number of the type that is at least `value`, and the lowest that is above it.
  double first_from(double value) const {
    constexpr double kLargest = std::numeric_limits<float>::max();
    if (type_ == DType::kDouble || std::isinf(value)) return value;
    const auto nearest = static_cast<float>(std::clamp(value, -kLargest, kLargest));
    return nearest >= value ? nearest : std::nextafter(nearest, std::numeric_limits<float>::infinity());
  }
  double first_above(double value) const {
    return value == kInfinity ? std::nan("") : first_from(std::nextafter(value, kInfinity));
  }

  int64_t search(const Intervals& intervals, size_t first, size_t last) {
    if (first == last) return intervals.children[first % 2];
    const size_t middle = (first + last) / 2;
    const int64_t lower = search(intervals, first, middle);
    const int64_t upper = search(intervals, middle + 1, last);
    const double cut = intervals.cuts[middle];
    if (intervals.interval_of_nan > middle)
      return std::isnan(cut) ? test_for_number(intervals.feature, lower, upper)
                             : add({intervals.feature, false, cut, lower, upper});
    if (std::isnan(cut)) return lower;
    if (cut == -kInfinity) return test_for_number(intervals.feature, upper, lower);
    return add({intervals.feature, true, first_above(-cut), upper, lower});
  }

  // Every number is below 1 or above 0.
  int64_t test_for_number(int64_t feature, int64_t if_number, int64_t if_nan) {
    return add({feature, false, 1, if_number, add({feature, true, 0, if_number, if_nan})});
  }

  int64_t add(const BinaryTrees::Branch& branch) {
    trees_.branches.push_back(branch);
    return std::ssize(trees_.leaves) + std::ssize(trees_.branches) - 1;
  }

  const StatedTrees& stated_;
  DType type_;
  Ints numbers_;  // of each stated node in the result, or -1
  BinaryTrees trees_;
};

}  // namespace

int64_t BinaryTrees::depth() const {
  Ints depths(leaves.size());
  for (const Branch& next : branches) depths.push_back(1 + std::max(depths[next.below], depths[next.other]));
  return depths.empty() ? 0 : std::ranges::max(depths);
}

BinaryTrees read_binary_trees(const Rewrite& r, DType type) {
  const std::string& op_type = r.node().op_type;
  const StatedTrees stated = op_type == "TreeEnsemble"
                                 ? trees_by_tables(r)
                                 : trees_by_ids(r, op_type == "TreeEnsembleClassifier" ? "class" : "target");
  if (stated.roots.empty()) unsupported("the ensemble has no tree");
  return TreeRestater(stated, type).restate();
}

std::vector<double> tree_reals(const Rewrite& r, const std::string& name) {
  return r.reals(r.has(name + "_as_tensor") ? name + "_as_tensor" : name);
}

}  // namespace nnferry::opset
