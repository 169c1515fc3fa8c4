// Element-wise operators on integers, which floats would round: masks, positions and indices.
// What these rules decline is also declined by a rule of formulas.cpp, which gives the reason.

#include <algorithm>

#include "engine/bind/stage_builder.h"
#include "runtime/steps/elementwise/formula.h"
#include "runtime/steps/movement/rearrange.h"

namespace nnferry::engine {
namespace {

using kernels::Formula;
using enum Formula::Op;

BindResult bind_integers(StageBuilder& stage, Formula::Op op, const std::vector<const Value*>& operands) {
  const auto is_integral = [&](const Value* value) {
    return formula_type(stage.dtype(value)).value_or(Formula::Type::kFloat) != Formula::Type::kFloat;
  };
  const DType type = stage.dtype(stage.result());
  if (!is_integral(stage.result()) || !std::ranges::all_of(operands, is_integral)) return not_applicable();
  if (op == kCopy && type == DType::kBool) return not_applicable();  // it would wrap around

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
  return kBound;
}

template <Formula::Op kOp, size_t kOperands, bool kSwapped = false>
OrDecline<Lowering> on_integers(const Operands& op, const Context& /*context*/) {
  if (op.input_count() != kOperands || op.has("axis")) return not_applicable();
  std::vector<const Value*> operands(op.node().inputs().begin(), op.node().inputs().end());
  if (kSwapped) std::ranges::reverse(operands);
  return Lowering{.operands = operands,
                  .bind = [=](StageBuilder& stage) { return bind_integers(stage, kOp, operands); },
                  .any_type = true};
}

OrDecline<Lowering> lower_integer_mod(const Operands& op, const Context& context) {
  return op.flag("fmod") ? on_integers<kRemainder, 2>(op, context) : on_integers<kModulo, 2>(op, context);
}

constexpr Rule kIntegersRules[] = {
    {"Abs", on_integers<kAbs, 1>},
    {"Add", on_integers<kAdd, 2>},
    {"Cast", on_integers<kCopy, 1>},
    {"Div", on_integers<kDivide, 2>},
    {"Equal", on_integers<kEqual, 2>},
    {"Greater", on_integers<kLess, 2, true>},
    {"GreaterOrEqual", on_integers<kLessOrEqual, 2, true>},
    {"Less", on_integers<kLess, 2>},
    {"LessOrEqual", on_integers<kLessOrEqual, 2>},
    {"Max", on_integers<kMax, 2>},
    {"Min", on_integers<kMin, 2>},
    {"Mod", lower_integer_mod},
    {"Mul", on_integers<kMultiply, 2>},
    {"Neg", on_integers<kNegate, 1>},
    {"Sub", on_integers<kSubtract, 2>},
    {"Where", on_integers<kWhere, 3>},
};

}  // namespace

Family integers_family() { return {kIntegersRules}; }

}  // namespace nnferry::engine
