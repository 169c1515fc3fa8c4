// Element-wise operators on integers, which floats would round: masks, positions and indices.

#include <algorithm>

#include "engine/bind/stage_builder.h"
#include "engine/lowering/tuning.h"
#include "runtime/steps/formula.h"
#include "runtime/steps/rearrange.h"

namespace nnferry::engine {
namespace {

using kernels::Formula;
using enum Formula::Op;

bool bind_integers(StageBuilder& stage, Formula::Op op, const std::vector<const Value*>& operands) {
  const auto is_integral = [&](const Value* value) {
    return formula_type(stage.dtype(value)).value_or(Formula::Type::kFloat) != Formula::Type::kFloat;
  };
  const DType type = stage.dtype(stage.result());
  if (!is_integral(stage.result()) || !std::ranges::all_of(operands, is_integral)) return false;
  if (op == kCopy && type == DType::kBool) return false;  // it would wrap around

  const int64_t size = element_count(stage.result_shape());
  kernels::IntegerOperation operation = {.op = op, .result = *formula_type(type)};
  std::vector<runtime::Slot> reads;
  for (const Value* operand : operands) {
    const int64_t count = element_count(stage.shape(operand));
    operation.operands[operation.operand_count++] = {*formula_type(stage.dtype(operand)), count == 1};
    if (count == 1 || count == size) {
      reads.push_back(stage.read(operand));
      continue;
    }
    const Placement source = stage.locate(operand).broadcast_to(stage.result_shape());
    const int64_t width = byte_width(stage.dtype(operand));
    reads.push_back(stage.scratch<char>(size * width));
    stage.add({runtime::Rearrange{{{source.view(), width}}}, {source.slot}, {reads.back()}});
  }
  stage.add({runtime::EvaluateIntegers{operation, size}, reads, {stage.new_result()}});
  return true;
}

template <Formula::Op kOp, size_t kOperands, bool kSwapped = false>
std::optional<Tuning> tune(const Operands& op, const Context& /*context*/) {
  if (op.input_count() != kOperands || op.has("axis")) return std::nullopt;
  std::vector<const Value*> operands(op.node().inputs().begin(), op.node().inputs().end());
  if (kSwapped) std::ranges::reverse(operands);
  return Tuning{.operands = operands,
                .bind = [=](StageBuilder& stage) { return bind_integers(stage, kOp, operands); },
                .any_type = true};
}

constexpr TunerEntry kTuners[] = {
    {"Abs", tune<kAbs, 1>},
    {"Add", tune<kAdd, 2>},
    {"Cast", tune<kCopy, 1>},
    {"Equal", tune<kEqual, 2>},
    {"Greater", tune<kLess, 2, true>},
    {"GreaterOrEqual", tune<kLessOrEqual, 2, true>},
    {"Less", tune<kLess, 2>},
    {"LessOrEqual", tune<kLessOrEqual, 2>},
    {"Max", tune<kMax, 2>},
    {"Min", tune<kMin, 2>},
    {"Mul", tune<kMultiply, 2>},
    {"Neg", tune<kNegate, 1>},
    {"Sub", tune<kSubtract, 2>},
    {"Where", tune<kWhere, 3>},
};

}  // namespace

Family integers_family() { return {kTuners}; }

}  // namespace nnferry::engine
