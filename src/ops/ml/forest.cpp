#include "ops/ml/forest.h"

#include <algorithm>
#include <cmath>
#include <functional>
#include <set>
#include <utility>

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
    const uint8_t outcomes = outcomes_of(tests[i], thresholds[i], missing_is_true[i] != 0);
    nodes_.push_back({tests[i], outcomes, features[i], thresholds[i], {if_false[i], if_true[i]}});
  }
}

uint8_t Forest::outcomes_of(Test test, double threshold, bool missing_is_true) {
  // In the order of Test.
  constexpr uint8_t kOutcomes[] = {0b0011, 0b0001, 0b0110, 0b0100, 0b0010, 0b1101, 0, 0};
  const uint8_t unordered = test == Test::kUnequal ? 0b1111 : 0;
  return (std::isnan(threshold) ? unordered : kOutcomes[static_cast<int>(test)]) |
         (missing_is_true ? 0b1000 : 0);
}

void Forest::add_weight(int64_t node, Weight weight) {
  checked_position(weight.target, targets_, "class or target");
  weights_[node].push_back(weight);
}

Forest Forest::without_zero_weights() && {
  const auto has_all_targets = [&](const std::vector<Weight>& weights) {
    return std::ssize(weights) == targets_ &&
           std::ranges::adjacent_find(weights, std::greater_equal(), &Weight::target) == weights.end();
  };
  leaves_had_all_targets_ = !roots_.empty();
  for (size_t node = 0; node < nodes_.size(); ++node)
    leaves_had_all_targets_ &= nodes_[node].test != Test::kLeaf || has_all_targets(weights_[node]);
  if (leaves_had_all_targets_) {
    for (std::vector<Weight>& weights : weights_)
      std::erase_if(weights, [](Weight weight) { return weight.value == 0; });
  }
  return std::move(*this);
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
  using Name = std::pair<int64_t, int64_t>;
  std::vector<std::pair<Name, int64_t>> positions;
  std::set<int64_t> seen_trees;
  for (size_t i = 0; i < tests.size(); ++i) {
    positions.emplace_back(Name{trees[i], ids[i]}, i);
    if (seen_trees.insert(trees[i]).second) forest.roots_.push_back(i);
  }
  std::ranges::sort(positions);
  const auto name_of = &std::pair<Name, int64_t>::first;
  if (const auto twice = std::ranges::adjacent_find(positions, {}, name_of); twice != positions.end())
    fail("tree {} has node {} twice", twice->first.first, twice->first.second);
  const auto position_of = [&](int64_t tree, int64_t id) {
    const auto entry = std::ranges::lower_bound(positions, Name{tree, id}, {}, name_of);
    require(entry != positions.end() && entry->first == Name{tree, id}, "tree {} has no node {}", tree, id);
    return entry->second;
  };
  for (size_t i = 0; i < tests.size(); ++i) {
    TreeNode& node = forest.nodes_[i];
    if (node.test == Test::kLeaf) {
      node = leaf_at(i);
      continue;
    }
    node.children[1] = position_of(trees[i], node.children[1]);
    node.children[0] = position_of(trees[i], node.children[0]);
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
  for (size_t i = 0; i < weights.size(); ++i) forest.nodes_.push_back(leaf_at(branches + i));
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
    node.children[1] = position_of(node.children[1], true_is_leaf[i]);
    node.children[0] = position_of(node.children[0], false_is_leaf[i]);
    if (node.test != Test::kMember) continue;
    require(next_set != members.end(), "'membership_values' has no set for node {}", i);
    const auto end = std::find_if(next_set, members.end(), [](double value) { return std::isnan(value); });
    forest.members_[i].assign(next_set, end);
    next_set = end == members.end() ? end : end + 1;
  }
  return forest;
}

}  // namespace nnferry
