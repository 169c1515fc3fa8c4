#include "ops/ml/forest.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <set>
#include <utility>

#include "base/budget.h"
#include "base/text.h"

namespace nnferry {
namespace {

// In the order of Forest::Test.
constexpr std::string_view kTestNames[] = {"BRANCH_LEQ", "BRANCH_LT",  "BRANCH_GTE",    "BRANCH_GT",
                                           "BRANCH_EQ",  "BRANCH_NEQ", "BRANCH_MEMBER", "LEAF"};

Ints column(const Operands& op, const std::string& name, size_t length) {
  Ints values = op.integers(name);
  require(values.size() == length, "'{}' has {} values; it needs {}", name, values.size(), length);
  return values;
}

int64_t checked_position(int64_t position, int64_t count, std::string_view what) {
  require(position >= 0 && position < count, "{} {} is outside [0, {})", what, position, count);
  return position;
}

}  // namespace

std::vector<double> reals_or_tensor(const Operands& op, const std::string& name) {
  return op.reals(op.has(name + "_as_tensor") ? name + "_as_tensor" : name);
}

Forest::Forest(const Operands& op, const std::vector<Test>& tests, const std::vector<double>& thresholds,
               int64_t targets)
    : targets_(targets) {
  const size_t count = tests.size();
  require(thresholds.size() == count, "there are {} thresholds for {} nodes", thresholds.size(), count);
  const Ints features = column(op, "nodes_featureids", count);
  const Ints if_true = column(op, "nodes_truenodeids", count);
  const Ints if_false = column(op, "nodes_falsenodeids", count);
  Ints missing_is_true = op.integers("nodes_missing_value_tracks_true");
  missing_is_true.resize(count);
  weights_.resize(count);
  nodes_.reserve(count);
  for (size_t i = 0; i < count; ++i) {
    nodes_.push_back(
        {tests[i], missing_is_true[i] != 0, features[i], thresholds[i], if_true[i], if_false[i]});
  }
}

void Forest::add_weight(int64_t node, Weight weight) {
  checked_position(weight.target, targets_, "class or target");
  weights_[node].push_back(weight);
}

Forest Forest::from_named_nodes(const Operands& op, std::string_view prefix, int64_t targets) {
  std::vector<Test> tests;
  for (const std::string& mode : op.texts("nodes_modes")) {
    const auto test = static_cast<Test>(std::ranges::find(kTestNames, mode) - kTestNames);
    if (test == Test::kMember || test > Test::kLeaf)
      fail("'nodes_modes' has the unknown mode {}", quote(mode));
    tests.push_back(test);
  }
  Forest forest(op, tests, reals_or_tensor(op, "nodes_values"), targets);

  const Ints trees = column(op, "nodes_treeids", tests.size());
  const Ints ids = column(op, "nodes_nodeids", tests.size());
  std::map<std::pair<int64_t, int64_t>, int64_t> positions;
  std::set<int64_t> seen_trees;
  for (size_t i = 0; i < tests.size(); ++i) {
    require(positions.try_emplace({trees[i], ids[i]}, i).second, "tree {} has node {} twice", trees[i],
            ids[i]);
    if (seen_trees.insert(trees[i]).second) forest.roots_.push_back(i);
  }
  const auto position_of = [&](int64_t tree, int64_t id) {
    const auto entry = positions.find({tree, id});
    require(entry != positions.end(), "tree {} has no node {}", tree, id);
    return entry->second;
  };
  for (size_t i = 0; i < tests.size(); ++i) {
    TreeNode& node = forest.nodes_[i];
    if (node.test == Test::kLeaf) continue;
    node.if_true = position_of(trees[i], node.if_true);
    node.if_false = position_of(trees[i], node.if_false);
  }

  const std::string leaf(prefix);
  const std::vector<double> weights = reals_or_tensor(op, leaf + "_weights");
  const Ints leaf_trees = column(op, leaf + "_treeids", weights.size());
  const Ints leaf_ids = column(op, leaf + "_nodeids", weights.size());
  const Ints leaf_targets = column(op, leaf + "_ids", weights.size());
  for (size_t i = 0; i < weights.size(); ++i) {
    forest.add_weight(position_of(leaf_trees[i], leaf_ids[i]), {leaf_targets[i], weights[i]});
  }
  return forest;
}

Forest Forest::from_tables(const Operands& op, int64_t targets) {
  std::vector<Test> tests;
  for (const int64_t mode : op.integers("nodes_modes")) {
    tests.push_back(static_cast<Test>(checked_position(mode, static_cast<int>(Test::kLeaf), "mode")));
  }
  Forest forest(op, tests, op.reals("nodes_splits"), targets);
  const int64_t branches = std::ssize(tests);
  for (const int64_t root : op.integers("tree_roots"))
    forest.roots_.push_back(checked_position(root, branches, "root"));

  // The leaves are stored after the branch nodes.
  const std::vector<double> weights = op.reals("leaf_weights");
  const Ints leaf_targets = column(op, "leaf_targetids", weights.size());
  forest.nodes_.resize(branches + weights.size());
  forest.weights_.resize(forest.nodes_.size());
  forest.members_.resize(branches);
  for (size_t i = 0; i < weights.size(); ++i) forest.add_weight(branches + i, {leaf_targets[i], weights[i]});
  const auto position_of = [&](int64_t child, int64_t is_leaf) {
    return is_leaf != 0 ? branches + checked_position(child, std::ssize(weights), "leaf")
                        : checked_position(child, branches, "node");
  };

  const Ints true_is_leaf = column(op, "nodes_trueleafs", branches);
  const Ints false_is_leaf = column(op, "nodes_falseleafs", branches);
  const std::vector<double> members = op.reals("membership_values");
  auto next_set = members.begin();
  for (int64_t i = 0; i < branches; ++i) {
    TreeNode& node = forest.nodes_[i];
    node.if_true = position_of(node.if_true, true_is_leaf[i]);
    node.if_false = position_of(node.if_false, false_is_leaf[i]);
    if (node.test != Test::kMember) continue;
    require(next_set != members.end(), "'membership_values' has no set for node {}", i);
    const auto end = std::find_if(next_set, members.end(), [](double value) { return std::isnan(value); });
    forest.members_[i].assign(next_set, end);
    next_set = end == members.end() ? end : end + 1;
  }
  return forest;
}

bool Forest::holds(const TreeNode& node, double value) const {
  if (node.missing_is_true && std::isnan(value)) return true;
  switch (node.test) {
    case Test::kAtMost:
      return value <= node.threshold;
    case Test::kBelow:
      return value < node.threshold;
    case Test::kAtLeast:
      return value >= node.threshold;
    case Test::kAbove:
      return value > node.threshold;
    case Test::kEqual:
      return value == node.threshold;
    case Test::kUnequal:
      return value != node.threshold;
    default:
      return std::ranges::count(members_[&node - nodes_.data()], value) > 0;
  }
}

template <class Combine>
std::vector<std::optional<double>> Forest::combine_leaves(std::span<const double> features,
                                                          Combine combine) const {
  std::vector<std::optional<double>> scores(affordable<std::optional<double>>(targets_));
  const TreeNode* const nodes = nodes_.data();
  const size_t node_count = nodes_.size();
  size_t visits = roots_.size();
  for (int64_t position : roots_) {
    const TreeNode* node = nodes + position;
    for (size_t depth = 0; node->test != Test::kLeaf; ++depth, ++visits) {
      if (depth == node_count) fail("the branches of a tree form a cycle");
      if (static_cast<size_t>(node->feature) >= features.size()) {
        fail("feature {} is outside [0, {})", node->feature, features.size());
      }
      const double value = features[node->feature];
      const bool is_usual = node->test == Test::kAtMost || node->test == Test::kBelow;
      if (is_usual && value < node->threshold) {
        position = node->if_true;
      } else if (is_usual && value > node->threshold) {
        position = node->if_false;
      } else {
        position = holds(*node, value) ? node->if_true : node->if_false;
      }
      node = nodes + position;
    }
    for (const auto [target, weight] : weights_[position]) {
      std::optional<double>& score = scores[target];
      if (score) {
        *score = combine(*score, weight);
      } else {
        score = weight;
      }
    }
    // Many roots may share one deep tree, so the work is charged as it accumulates.
    if (visits > node_count) spend_work(times(std::exchange(visits, 0)));
  }
  spend_work(times(visits));
  return scores;
}

std::vector<std::optional<double>> Forest::scores(std::span<const double> features,
                                                  Aggregate aggregate) const {
  if (aggregate == Aggregate::kMin)
    return combine_leaves(features, [](double a, double b) { return std::min(a, b); });
  if (aggregate == Aggregate::kMax)
    return combine_leaves(features, [](double a, double b) { return std::max(a, b); });
  std::vector<std::optional<double>> scores =
      combine_leaves(features, [](double a, double b) { return a + b; });
  for (std::optional<double>& score : scores) {
    if (score && aggregate == Aggregate::kAverage) *score /= roots_.size();
  }
  return scores;
}

}  // namespace nnferry
