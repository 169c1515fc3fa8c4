#pragma once

#include <optional>
#include <unordered_map>
#include <unordered_set>
#include <vector>

#include "engine/bind/stage.h"

namespace nnferry::engine {

// Symbolic inference over the operations of a growing stage, with the run's spare rows as the only symbol. It
// finds what depends on the lengths, and how.
class LengthAnalysis {
 public:
  enum class Role {
    kFixed,    // it is bound as in any stage
    kEarly,    // a mask or shape arithmetic: it takes no step, and the prelude computes it if need be
    kGrowing,  // it reads a length or a growing tensor, and takes its shapes from here
  };
  // Of a value, for the most rows that the stage takes.
  struct Sizes {
    DType dtype;
    Ints shape;
    std::optional<int64_t> growing_axis;
    std::optional<Tensor> constant;
  };

  // Covers the operations from `first` to the last. Fails if a size cannot be proved for all lengths.
  LengthAnalysis(const Program& program, size_t first, const Stage::Growth& growth);

  Role role(const Node& node) const;
  // The first value that is the same in every run. Each layer of a network may cut the same mask.
  const Value* original(const Value* value) const;
  // Fails unless the shape is fixed, but for at most one axis that is shorter by the spare rows.
  Sizes sizes_of(const Value* value) const;
  std::optional<int64_t> growing_axis(const Value* value) const;
  // What computes the early values in these registers, and runs each early node that may fail.
  std::vector<Stage::Early> prelude(std::unordered_set<Register> needed) const;

 private:
  struct Entry {
    Fact fact;
    const Value* original = nullptr;
    bool is_available = true;  // light nodes can compute it before the first step
    bool is_early = false;
  };

  Entry& enter_input(const Value* value);
  void analyze(const Node& node);
  bool is_light(const Node& node, std::span<const Fact> outputs) const;
  bool needs_run_time_values(const Node& node, std::span<const Fact> outputs) const;
  void find_original(const Node& node);
  void check_growing(const Node& node) const;
  bool is_same_value(const Value* a, const Value* b) const;

  const Program& program_;
  size_t first_;
  Dim spare_rows_;
  int64_t capacity_ = 0;
  std::unordered_map<Register, const Stage::Input*> guards_;
  std::unordered_map<const Value*, Entry> entries_;
  std::unordered_map<const Node*, Role> roles_;
  std::vector<const Node*> evaluated_;  // the distinct early nodes that a reference kernel computes
};

// The tensor that a fact with elements stands for in a run.
Tensor tensor_for(const Fact& fact, int64_t spare_rows);

}  // namespace nnferry::engine
