#pragma once

// The trees of an ensemble, restated with a single kind of test.

#include <vector>

#include "opset/rewrite.h"

namespace nnferry::opset {

struct BinaryTrees {
  struct Weight {
    int64_t target;
    double value;
  };

  // Goes to `below` if the feature, or its negative, is below the threshold. So NaN goes to `other`.
  struct Branch {
    int64_t feature;
    bool negates;
    double threshold;
    int64_t below;
    int64_t other;
  };

  // Nodes are numbered with the leaves first. A branch comes after its children.
  std::vector<std::vector<Weight>> leaves;
  std::vector<Branch> branches;
  Ints roots;

  bool is_leaf(int64_t node) const { return node < std::ssize(leaves); }
  const Branch& branch(int64_t node) const { return branches[node - std::ssize(leaves)]; }
  int64_t depth() const;  // the most tests on the way to a leaf
};

// Reads any of the three operators. The thresholds are exact in `type`, which is float or double.
BinaryTrees read_binary_trees(const Rewrite& r, DType type);

// A list that may be given as the attribute `name` or `name`_as_tensor.
std::vector<double> tree_reals(const Rewrite& r, const std::string& name);

}  // namespace nnferry::opset
