#pragma once

#include <array>
#include <string>
#include <vector>

#include "ops/core/operands.h"

namespace nnferry {

// Decision trees, from either of the standard's two encodings.
class Forest {
 public:
  enum class Aggregate { kAverage, kSum, kMin, kMax };

  // The encoding of TreeEnsembleClassifier and TreeEnsembleRegressor, which identifies a node by tree id and
  // node id. The leaf attributes start with `prefix`: "class" or "target".
  static Forest from_named_nodes(const Operands& op, std::string_view prefix, int64_t targets);
  // TreeEnsemble's tables of branches and leaves.
  static Forest from_tables(const Operands& op, int64_t targets);

  // For a forest whose leaves are only added up. scikit-learn lists every class in each leaf, and most get 0.
  Forest without_zero_weights() &&;

 private:
  friend class ForestWalk;

  enum class Test : uint8_t { kAtMost, kBelow, kAtLeast, kAbove, kEqual, kUnequal, kMember, kLeaf };

  struct Weight {
    int64_t target;
    double value;
  };

  // Kept small, so that many nodes fit in the cache.
  struct TreeNode {
    Test test = Test::kLeaf;
    // Whether the test holds: a bit each for a value that is below, at and above the threshold, and for NaN.
    uint8_t outcomes = 0;
    int64_t feature = 0;
    double threshold = 0;
    std::array<int64_t, 2> children = {};  // if the test fails, and if it holds
  };

  Forest(const Operands& op, const std::vector<Test>& tests, const std::vector<double>& thresholds,
         int64_t targets);
  // A leaf leads to itself.
  static TreeNode leaf_at(int64_t position) { return {.children = {position, position}}; }
  static uint8_t outcomes_of(Test test, double threshold, bool missing_is_true);
  void add_weight(int64_t node, Weight weight);

  std::vector<TreeNode> nodes_;
  std::vector<std::vector<double>> members_;  // by node
  std::vector<std::vector<Weight>> weights_;  // by node
  Ints roots_;
  int64_t targets_;
  bool leaves_had_all_targets_ = false;  // before their zeros were dropped
};

// A list of floats that a node may give as the attribute `name` or `name`_as_tensor.
std::vector<double> reals_or_tensor(const Operands& op, const std::string& name);

}  // namespace nnferry
