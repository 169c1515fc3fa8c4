#pragma once

#include "engine/bind/stage_builder.h"

namespace nnferry::engine {

// Writes the expression of an element-wise node that is being bound.
class ExpressionWriter {
 public:
  using Op = kernels::Formula::Op;

  ExpressionWriter(StageBuilder& stage, const Node& node) : stage_(stage), node_(node) {}

  const Node& node() const { return node_; }
  const StageBuilder& stage() const { return stage_; }

  // Each of these returns an operand number; see Expression.
  int input(size_t position);
  int emit(Op op, int a, int b, int c) { return append({op, a, b, c}); }
  int emit(Op op, int a, int b) { return append({op, a, b, a}); }
  int emit(Op op, int a) { return append({op, a, a, a}); }
  int with_constant(Op op, int a, double alpha) { return append({op, a, a, a, static_cast<float>(alpha)}); }
  int with_params(Op op, int a, kernels::QuantParams params) { return append({op, a, a, a, 0, {}, params}); }
  int activate(int a, kernels::Activation activation) {
    return append({Op::kActivate, a, a, a, 0, activation});
  }

  void finish(int result);

 private:
  int last() const { return static_cast<int>(written_.instructions.size()) - 1; }
  int append(const kernels::Formula::Instruction& instruction);
  int read(const Value* value);

  StageBuilder& stage_;
  const Node& node_;
  Expression written_;
};

}  // namespace nnferry::engine
