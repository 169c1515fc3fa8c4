#pragma once

// Nodes after NonZero or NonMaxSuppression run on padded tensors. That is right only if they treat the rows
// of the padded axis independently, and never compute with its size.

#include <optional>
#include <unordered_map>
#include <vector>

#include "compiler/plan/plan_writer.h"

namespace nnferry::compiler {

[[noreturn]] void refuse_padding(const Node& node, const Value* input);

// Follows the padded axes through one graph, whose facts must be set.
class PaddingTracker {
 public:
  explicit PaddingTracker(const engine::Constants& constants) : constants_(constants) {}

  void set_count(const Value* value, const Count& count) { counts_[value] = count; }
  std::optional<Count> count_of(const Value* value) const;
  // Whether it follows from the size of a padded axis. The plan has only its value for the bound.
  bool follows_count(const Value* value) const { return sizes_.contains(value); }

  bool involves_count(const Value* value) const { return counts_.contains(value) || follows_count(value); }

  // Throws an Obstacle if the node would give other results for padded inputs.
  void follow(const Node& node);

  // Steps that look up the true value of one that follows a count.
  Located look_up(const Value* value, PlanWriter& writer) const;

 private:
  void follow_size(const Node& node, const Count& count);
  bool pads_to_fixed_size(const Node& node, const Count& count) const;
  bool picks_true_rows(const Node& node);
  void follow_reshape(const Node& node);
  void follow_rows(const Node& node, size_t position);
  std::vector<Fact> facts_at(const Node& node, const Count& count, int64_t value) const;

  const engine::Constants& constants_;
  std::unordered_map<const Value*, Count> counts_;
  std::unordered_map<const Value*, Count> sizes_;
  std::vector<const Node*> size_nodes_;  // that compute those, in order
};

}  // namespace nnferry::compiler
