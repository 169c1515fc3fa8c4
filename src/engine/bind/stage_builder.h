#pragma once

#include <optional>
#include <unordered_map>
#include <vector>

#include "engine/bind/placement.h"
#include "engine/bind/stage.h"
#include "engine/compile/program.h"

namespace nnferry::engine {

class LengthAnalysis;

enum class Layout {
  kPlain,         // as in ONNX
  kChannelsLast,  // axis 1 is moved to the end; only for ranks from 3 on
};

// The axis that varies fastest, along which kernels apply per-channel constants, and its size.
int64_t channel_axis(int64_t rank, Layout layout);
int64_t channel_count(const Ints& shape, Layout layout);

// The axes from the one that varies slowest to the fastest.
Ints memory_order(int64_t rank, Layout layout);

// Turns operations into the steps of a plan. The public methods are for Lowering::bind, and refer to the
// operation that is being bound. Its operands and results are tensors that are not empty and hold no strings.
class StageBuilder {
 public:
  // Binds operations from `first` on, for as long as their shapes follow from `values`.
  static Stage build(const Program& program, size_t first, Registers values);
  // Binds all of them, as `earlier` has, for each length that the guards of `growth` let pass. Nothing unless
  // the plan can be proved right for all of those.
  static std::optional<Stage> build_growing(const Program& program, size_t first, Registers values,
                                            const Stage& earlier, const Stage::Growth& growth);

  // Of any input or output of the operation's nodes.
  const Ints& shape(const Value* value) const { return bound(value).shape; }
  DType dtype(const Value* value) const { return bound(value).dtype; }
  // Null unless it is a constant or follows from shapes. Every input outside Lowering::operands is known, but
  // one value can be both an operand and, say, a scale.
  const Tensor* known(const Value* value) const;
  // What `read` gives for one of the operation's nodes, with its shapes and known inputs:
  // `stage.parameters(node, Resize::read)`. If that throws, the lowering is declined.
  template <class Read>
  auto parameters(const Node& node, const Read& read) const {
    return read(operands_of(node));
  }

  EnginePrecision precision() const { return constants_.weights()->precision(); }

  // The axis that `shape` gives at its longest, and that is shorter by Call::spare_rows in a run. Nothing for
  // an omitted value.
  std::optional<int64_t> growing_axis(const Value* value) const;
  // Whether it exists before the first step, and is no constant.
  bool is_stage_input(const Value* value) const;
  // Makes a new buffer start each run with the rows of a growing input of the stage. It may be the input's
  // own memory, unless `last_keys`, another input, says that a step writes over some of those rows.
  void continue_cache(const Value* past, runtime::Slot present, const Value* last_keys = nullptr);

  // The first of the lowering's results.
  const Value* result() const { return lowering_->results.front(); }
  const Ints& result_shape() const { return shape(result()); }
  // The layout in which it was produced.
  Layout layout(const Value* operand) const { return bound(operand).layout; }
  // Channels-last if any operand was produced so.
  Layout common_layout() const;
  // Whether `a` is written after `b`.
  bool is_newer(const Value* a, const Value* b) const;

  // Adds a transposition the first time that a value is read in its other layout.
  runtime::Slot read(const Value* operand, Layout layout = Layout::kPlain);
  // An empty slot for an operand that is omitted.
  runtime::Slot read_if_given(const Value* operand) { return operand ? read(operand) : runtime::Slot{}; }
  // Where its elements are now, for kernels that take strides. It is copied only if its axes cannot be
  // described by strides.
  Placement locate(const Value* operand);
  // Null unless it is an expression that no step computes yet.
  const Expression* expression(const Value* operand) const {
    return bound(operand).expression ? &*bound(operand).expression : nullptr;
  }
  runtime::Slot constant(Weights weights);
  runtime::Slot constant(const Tensor& tensor);
  // Lazy weights are made when a running step first reads them.
  runtime::Slot constant(LazyWeights weights);
  // Memory that lives from the first to the last step that uses it.
  template <class T = float>
  runtime::Slot scratch(int64_t count) {
    return new_buffer(count * static_cast<int64_t>(sizeof(T)));
  }
  void add(runtime::Step step);

  // A lowering provides each result in one of the following ways.
  // A new buffer, for its steps to write:
  runtime::Slot new_result(const Value* result, Layout layout);
  runtime::Slot new_result(Layout layout = Layout::kPlain) { return new_result(result(), layout); }
  // Contiguous memory that exists already, such as a part of an operand or of scratch memory:
  void place_result(const Value* result, runtime::Slot slot, Layout layout);
  // The memory of an operand:
  void alias(const Value* operand, Layout layout) { place_result(result(), read(operand, layout), layout); }
  // A view of the elements of `placement`, in row-major order. It is copied if a step needs it contiguous:
  void place_view(const Value* result, const Placement& placement);
  // An expression, which is computed when it is read, unless its only user extends it:
  void place_expression(Expression expression);
  // An operand with `terms` applied. They are fused into the step that writes the operand, if possible:
  void apply_epilogue(const Value* operand, Layout layout, const runtime::Epilogue& terms);
  // The same, but false if they cannot be fused.
  bool try_fuse(const Value* operand, Layout layout, const runtime::Epilogue& terms);
  // Only fuses them, and gives the slot that is written. Empty if they cannot be fused.
  runtime::Slot fuse_into_writer(const Value* operand, Layout layout, const runtime::Epilogue& terms);

  // The one step whose first written slot holds the operand in this layout, if only this operation needs it
  // and no step reads it yet. It may be changed until the next step is added.
  runtime::Step* sole_writer(const Value* operand, Layout layout);
  // After such a change: that step writes the result in place of the operand.
  void take_over(const Value* operand);

 private:
  // What is known of a value, and where it is stored.
  struct Bound {
    DType dtype = DType::kUnknown;  // unknown: it is no tensor
    Ints shape;
    std::optional<Tensor> known;
    Layout layout = Layout::kPlain;
    runtime::Slot slot;
    runtime::Slot transposed;
    bool is_alias = false;
    std::optional<kernels::View> view;  // into `slot`, unless it is contiguous there
    std::optional<Expression> expression;
  };
  // A node with one output, whose inference has succeeded.
  struct InferredNode {
    const Node* node;
    std::vector<const Bound*> inputs;  // null where omitted
    const Bound* result;
  };
  // What inference has found of the outputs. An operation whose values are known needs no step.
  enum class Inferred { kShapes, kValues };
  // What the steps so far do with a buffer.
  struct Usage {
    int64_t writers = 0;
    int64_t last_writer = -1;
    bool is_read = false;
  };

  StageBuilder(const Program& program, Registers values)
      : program_(program), constants_(program.constants), values_(values) {}

  const Bound& bound(const Value* value) const { return bound_.at(value); }
  Stage bind_from(size_t first);
  const Bound* register_input(const Value* value);
  bool is_early(const Node* node) const;
  bool reads_length(const Node& node) const;
  bool has_growing_tensor() const;
  Bound enter_from_analysis(const Value* value);
  void infer_from_analysis(const Node& node);
  NodeOperands operands_of(const Node& node) const;
  std::optional<Decline> infer(const Node& node);
  bool try_repeat_inference(const Node& node, std::span<const Bound* const> inputs);
  void remember_inference(const Node& node, std::span<const Bound* const> inputs);
  bool try_evaluate(const Node& node);
  bool try_bind(const Operation& operation);
  OrDecline<Inferred> infer_operation();
  bool try_lowerings();
  BindResult try_lowering(const Lowering& lowering);
  bool try_fall_back(const Node& node);
  runtime::Slot new_buffer(int64_t bytes);
  void add(runtime::Step step, Stage::Label label);
  int64_t writer_of(const runtime::Slot& slot) const;
  void copy_view(const Value* operand, Layout layout);
  void compute_expression(const Value* operand);
  std::optional<runtime::Step> as_table(const Expression& expression, kernels::Formula formula,
                                        const Value* result);
  void export_results(const std::vector<const Value*>& values);

  const Program& program_;
  const Constants& constants_;
  Registers values_;
  const LengthAnalysis* lengths_ = nullptr;  // of a growing stage
  Stage stage_;
  std::unordered_map<const Value*, Bound> bound_;
  std::unordered_map<const Schema*, std::vector<InferredNode>> inferred_nodes_;  // newest first
  std::vector<Usage> usage_;                                                     // of each buffer
  const Operation* operation_ = nullptr;
  const Lowering* lowering_ = nullptr;
  Declines declines_;  // why `operation_` is not bound yet
};

}  // namespace nnferry::engine
