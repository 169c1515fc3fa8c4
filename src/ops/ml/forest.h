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

  // Nodes named by tree and id. The leaves' attributes begin with `prefix`: "class" or "target".
  static Forest from_named_nodes(const Operands& op, std::string_view prefix, int64_t targets);
  // TreeEnsemble's tables of branches and leaves.
  static Forest from_tables(const Operands& op, int64_t targets);

  // One score for each target; none where no leaf that the row reaches has a weight for it.
  std::vector<std::optional<double>> scores(std::span<const double> features, Aggregate aggregate) const;

 private:
  enum class Test : uint8_t { kAtMost, kBelow, kAtLeast, kAbove, kEqual, kUnequal, kMember, kLeaf };

  struct Weight {
    int64_t target;
    double value;
  };

  // Small, so that many fit the cache.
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

// Floats that a node may state as `name` or as `name`_as_tensor.
std::vector<double> reals_or_tensor(const Operands& op, const std::string& name);

}  // namespace nnferry
