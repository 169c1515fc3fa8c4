#pragma once

#include <optional>
#include <span>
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

  // One score per target, or nullopt for a target to which none of the reached leaves contributes.
  std::vector<std::optional<double>> scores(std::span<const double> features, Aggregate aggregate) const;

 private:
  enum class Test : uint8_t { kAtMost, kBelow, kAtLeast, kAbove, kEqual, kUnequal, kMember, kLeaf };

  struct Weight {
    int64_t target;
    double value;
  };

  // Kept small, so that many nodes fit in the cache.
  struct TreeNode {
    Test test = Test::kLeaf;
    bool missing_is_true = false;
    int64_t feature = 0;
    double threshold = 0;
    int64_t if_true = 0;
    int64_t if_false = 0;
  };

  Forest(const Operands& op, const std::vector<Test>& tests, const std::vector<double>& thresholds,
         int64_t targets);
  void add_weight(int64_t node, Weight weight);
  bool holds(const TreeNode& node, double value) const;
  template <class Combine>
  std::vector<std::optional<double>> combine_leaves(std::span<const double> features, Combine combine) const;

  std::vector<TreeNode> nodes_;
  std::vector<std::vector<double>> members_;  // by node
  std::vector<std::vector<Weight>> weights_;  // by node
  Ints roots_;
  int64_t targets_;
};

// A list of floats that a node may give as the attribute `name` or `name`_as_tensor.
std::vector<double> reals_or_tensor(const Operands& op, const std::string& name);

}  // namespace nnferry
