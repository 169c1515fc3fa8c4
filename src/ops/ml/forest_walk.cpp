#include "ops/ml/forest_walk.h"

#include <algorithm>
#include <cmath>
#include <functional>
#include <utility>

#include "base/budget.h"

namespace nnferry {
namespace {

constexpr int64_t kBlockRows = 512;
constexpr int64_t kBlockSums = 1 << 15;

}  // namespace

ForestWalk::ForestWalk(const Forest& forest, const FeatureRows& rows, Forest::Aggregate aggregate)
    : forest_(forest), rows_(rows), aggregate_(aggregate) {}

ForestWalk::Sums ForestWalk::sums_of(int64_t row) {
  const int64_t targets = forest_.targets_;
  if (row >= end_) {
    first_ = row;
    end_ = std::min(rows_.count(),
                    row + std::clamp<int64_t>(kBlockSums / std::max<int64_t>(targets, 1), 1, kBlockRows));
    walk_block();
  }
  return Sums(sums_).subspan((row - first_) * targets, targets);
}

void ForestWalk::walk_block() {
  sums_.assign(affordable<std::optional<double>>((end_ - first_) * forest_.targets_),
               forest_.leaves_had_all_targets_ ? std::optional(0.0) : std::nullopt);
  Descents descents;
  size_t count = 0;
  size_t visits = 0;
  const auto finish_descents = [&] {
    std::fill(descents.begin() + count, descents.end(), descents.front());
    visits += count * descend(descents);
    add_leaves({descents.data(), count});
    count = 0;
    // Many roots may share one deep tree, so the work is charged as it accumulates.
    if (visits > forest_.nodes_.size()) spend_work(times(std::exchange(visits, 0)));
  };
  for (const int64_t root : forest_.roots_) {
    for (int64_t row = first_; row < end_; ++row) {
      descents[count++] = {rows_[row].data(), row - first_, root};
      if (count == descents.size()) finish_descents();
    }
  }
  if (count > 0) finish_descents();
  spend_work(times(visits));
  if (aggregate_ != Forest::Aggregate::kAverage) return;
  for (std::optional<double>& sum : sums_) {
    if (sum) *sum /= static_cast<double>(forest_.roots_.size());
  }
}

// No jump depends on a feature, since the processor could not predict it. Returns the greatest depth.
size_t ForestWalk::descend(Descents& descents) const {
  const Forest::TreeNode* const nodes = forest_.nodes_.data();
  const auto width = static_cast<uint64_t>(rows_.width());
  for (size_t depth = 1; depth <= forest_.nodes_.size() + 1; ++depth) {
    bool has_branches = false;
#pragma GCC unroll 8
    for (Descent& descent : descents) {
      const Forest::TreeNode& node = nodes[descent.position];
      has_branches |= node.test != Forest::Test::kLeaf;
      if (static_cast<uint64_t>(node.feature) >= width || node.test == Forest::Test::kMember) [[unlikely]] {
        descent.position = unusual_step(descent);
        continue;
      }
      const double value = descent.features[node.feature];
      const int outcome =
          int{value >= node.threshold} + int{value > node.threshold} + 3 * int{std::isnan(value)};
      descent.position = node.children[node.outcomes >> outcome & 1];
    }
    if (!has_branches) return depth;
  }
  fail("the branches of a tree form a cycle");
}

int64_t ForestWalk::unusual_step(const Descent& descent) const {
  const Forest::TreeNode& node = forest_.nodes_[descent.position];
  if (node.test == Forest::Test::kLeaf) return descent.position;
  require(node.feature >= 0 && node.feature < rows_.width(), "feature {} is outside [0, {})", node.feature,
          rows_.width());
  const double value = descent.features[node.feature];
  const bool holds = std::isnan(value) ? node.outcomes >> 3 != 0
                                       : std::ranges::count(forest_.members_[descent.position], value) > 0;
  return node.children[holds ? 1 : 0];
}

void ForestWalk::add_leaves(std::span<const Descent> descents) {
  const auto combine_with = [&](const auto& combine) {
    for (const Descent& descent : descents) {
      std::optional<double>* const sums = sums_.data() + descent.row * forest_.targets_;
      for (const auto [target, weight] : forest_.weights_[descent.position])
        sums[target] = sums[target] ? combine(*sums[target], weight) : weight;
    }
  };
  if (aggregate_ == Forest::Aggregate::kMin) return combine_with(std::ranges::min);
  if (aggregate_ == Forest::Aggregate::kMax) return combine_with(std::ranges::max);
  combine_with(std::plus());
}

}  // namespace nnferry
