#pragma once

#include <functional>
#include <optional>
#include <vector>

#include "compiler/plan/constant_store.h"
#include "compiler/plan/obstacle.h"
#include "engine/bind/stage.h"

namespace nnferry::compiler {

// Of a tensor that is padded along one axis, because the data decides its size there.
struct Count {
  runtime::Slot slot;  // an int64. The size is the smaller of this and `padded_size`.
  int64_t most;        // that the slot can hold
  int64_t axis;
  int64_t padded_size;
  bool is_padded_with_zeros = true;
  // A step then fails on the padding only if it fails on a true row, or there is none.
  bool repeats_first_row = false;
  runtime::Slot indexes;  // another count, if all true elements are indices below it
};

// Where a value lies during a run, in ONNX's layout.
struct Located {
  runtime::Slot slot;
  Tensor like;  // has its type and shape, and its elements if it is known
  bool is_known = false;
  std::optional<Count> count;

  int64_t bytes() const { return like.size() * byte_width(like.dtype()); }
  bool has_form_of(const Located& other) const {
    return like.dtype() == other.like.dtype() && like.shape() == other.like.shape();
  }
  bool is_known_true() const { return is_known && like.item<int64_t>() != 0; }
};

// Joins the engine's stages, and the steps between them, into one plan.
class PlanWriter {
 public:
  explicit PlanWriter(ConstantStore& constants) : constants_(constants) {}

  runtime::Plan plan;
  std::vector<Obstacle> obstacles;  // the plan lacks their steps
  std::vector<FailingBranch> failing_branches;

  int64_t next_step() const { return std::ssize(plan.steps); }
  int64_t add(runtime::Step step);
  Located buffer(DType dtype, const Ints& shape);
  Located constant(const Tensor& tensor) { return {constants_.add(tensor), tensor, true}; }
  void copy(const Located& from, runtime::Slot to);
  void clear(const Located& buffer);

  // Returns where the stage's results lie. `count_of` tells whether a node's result is padded.
  using CountOf = std::function<std::optional<Count>(const Node&)>;
  std::vector<Located> add_stage(const engine::Stage& stage, const std::vector<Located>& inputs,
                                 const CountOf& count_of);

 private:
  runtime::Slot new_buffer(int64_t bytes);

  ConstantStore& constants_;
};

}  // namespace nnferry::compiler
