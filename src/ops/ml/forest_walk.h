#pragma once

#include <array>
#include <optional>
#include <span>
#include <vector>

#include "ops/ml/forest.h"
#include "ops/ml/scores.h"

namespace nnferry {

// Takes rows through a forest. A block of rows visits one tree after the other, while that is in the cache.
class ForestWalk {
 public:
  // One for each target, or nullopt for a target to which none of the reached leaves contributes.
  using Sums = std::span<const std::optional<double>>;

  ForestWalk(const Forest& forest, const FeatureRows& rows, Forest::Aggregate aggregate);

  // For rising rows. The result is valid until the next call.
  Sums sums_of(int64_t row);

 private:
  // One row on its way down one tree.
  struct Descent {
    const double* features;
    int64_t row;  // in the block
    int64_t position;
  };

  // Each step waits for the one before, so several descents take turns.
  using Descents = std::array<Descent, 8>;

  void walk_block();
  size_t descend(Descents& descents) const;
  int64_t unusual_step(const Descent& descent) const;
  void add_leaves(std::span<const Descent> descents);

  const Forest& forest_;
  const FeatureRows& rows_;
  Forest::Aggregate aggregate_;
  int64_t first_ = 0;  // the rows of the block
  int64_t end_ = 0;
  std::vector<std::optional<double>> sums_;  // [row of the block][target]
};

}  // namespace nnferry
