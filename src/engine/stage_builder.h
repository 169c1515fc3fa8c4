#pragma once

#include <optional>
#include <unordered_map>
#include <vector>

#include "engine/program.h"
#include "engine/stage.h"

namespace nnferry::engine {

enum class Layout {
  kPlain,         // as in ONNX
  kChannelsLast,  // axis 1 is moved to the end; only for ranks from 3 on
};

// The axis that varies fastest, along which kernels apply per-channel constants, and its size.
int64_t channel_axis(int64_t rank, Layout layout);
int64_t channel_count(const Ints& shape, Layout layout);

// Turns operations into the steps of a plan. The public methods serve Tuning::bind, and speak of the
// operation that is being bound.
class StageBuilder {
 public:
  // Binds as many operations from `first` on as have tuned kernels for the values at hand.
  static Stage build(const Program& program, size_t first, const ValueLookup& lookup);

  const Ints& shape(const Value* operand) const { return bound_.at(operand).shape; }
  const Ints& result_shape() const { return result_shape_; }
  // The layout in which it was produced.
  Layout layout(const Value* operand) const { return bound_.at(operand).layout; }
  // Channels-last if any operand was produced so.
  Layout common_layout() const;
  // Whether `a` is written after `b`.
  bool is_newer(const Value* a, const Value* b) const;

  // Adds a transposition the first time that a value is read in its other layout.
  runtime::Slot read(const Value* operand, Layout layout);
  runtime::Slot constant(Weights weights);

  // The operation gets its result in one of three ways. Steps write it:
  runtime::Slot new_result(Layout layout);
  void add(const runtime::Step& step);
  // It is the memory of an operand:
  void alias(const Value* operand, Layout layout);
  // It is an operand after the epilogue of `terms`, which joins the step that writes the operand if it can:
  void apply_epilogue(const Value* operand, Layout layout, runtime::Step terms);

 private:
  struct Bound {
    Ints shape;
    Layout layout;
    runtime::Slot slot;
    std::optional<runtime::Slot> transposed;
    bool is_alias = false;
  };

  StageBuilder(const Constants& constants, const ValueLookup& lookup)
      : constants_(constants), lookup_(lookup) {}

  bool try_bind(const Operation& operation);
  bool admit(const Value* operand);
  std::optional<Ints> infer_result_shape() const;
  runtime::Slot new_buffer(const Ints& shape);
  void add(const runtime::Step& step, Stage::Label label);
  int64_t writer_of(const runtime::Slot& slot) const;
  bool try_fuse(const Value* operand, Layout layout, const runtime::Step& terms);
  void export_results(const std::vector<const Value*>& values);

  const Constants& constants_;
  const ValueLookup& lookup_;
  Stage stage_;
  std::unordered_map<const Value*, Bound> bound_;
  std::vector<int64_t> writers_;  // the last step that writes each buffer
  const Operation* operation_ = nullptr;
  Ints result_shape_;
};

}  // namespace nnferry::engine
