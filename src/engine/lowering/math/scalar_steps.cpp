// Operators that have only plain loops: rare casts, running sums and products, and random numbers.

#include "engine/bind/stage_builder.h"
#include "engine/lowering/axis_extent.h"
#include "engine/lowering/number_type.h"
#include "runtime/steps/elementwise/float16.h"
#include "runtime/steps/rowwise/fold.h"

namespace nnferry::engine {
namespace {

// float16 goes through float, which holds every integer that float16 does. A double would be rounded twice.
BindResult bind_any_cast(StageBuilder& stage, const Value* x) {
  const DType from = stage.dtype(x);
  const DType to = stage.dtype(stage.result());
  if (from == to) {
    stage.alias(x, stage.layout(x));
    return kBound;
  }
  const bool widens = is_half_width(from);
  const bool narrows = to == DType::kFloat16 && from != DType::kDouble;
  const auto source = number_type(widens ? DType::kFloat : from);
  const auto target = number_type(narrows ? DType::kFloat : to);
  if (!source || !target) return not_applicable();

  const int64_t count = element_count(stage.shape(x));
  runtime::Slot slot = stage.read(x, stage.layout(x));
  const auto add = [&](runtime::Kernel kernel, bool is_last) {
    const runtime::Slot output = is_last ? stage.new_result(stage.layout(x)) : stage.scratch(count);
    stage.add({std::move(kernel), {std::exchange(slot, output)}, {output}});
  };
  if (widens) add(runtime::ConvertFloat16{count, true, from == DType::kBfloat16}, false);
  add(runtime::ConvertNumbers{*source, *target, count}, !narrows);
  if (narrows) add(runtime::ConvertFloat16{count, false, false}, true);
  return kBound;
}

OrDecline<Lowering> lower_any_cast(const Operands& op, const Context& /*context*/) {
  const Value* x = op.node().input(0);
  return Lowering{.operands = {x},
                  .bind = [=](StageBuilder& stage) { return bind_any_cast(stage, x); },
                  .any_type = true};
}

template <runtime::FoldAxis::Operation kOperation>
OrDecline<Lowering> cumulative(const Operands& op, const Context& /*context*/) {
  using Result = runtime::FoldAxis::Result;
  const Value* x = op.node().input(0);
  const Result result = op.flag("exclusive") ? Result::kTotalsBefore : Result::kRunningTotals;
  const auto bind = [=, axis = op.integer("axis"),
                     backwards = op.flag("reverse")](StageBuilder& stage) -> BindResult {
    const auto type = number_type(stage.dtype(x));
    if (!type) return unsupported_type(stage.dtype(x));
    const int64_t rank = std::ssize(stage.shape(x));
    const Layout layout = stage.layout(x);
    const auto extent = extent_of(stage.shape(x), memory_order(rank, layout), {normalize_axis(axis, rank)});
    stage.add({runtime::FoldAxis{kOperation, result, *type, extent.value(), backwards},
               {stage.read(x, layout)},
               {stage.new_result(layout)}});
    return kBound;
  };
  return Lowering{.operands = {x}, .bind = bind, .any_type = true};
}

template <bool kIsNormal>
OrDecline<Lowering> random_floats(const Operands& op, const Context& /*context*/) {
  if (op.has("seed")) return decline("only the reference kernel gives the numbers of a 'seed'");
  const auto first = static_cast<float>(op.real(kIsNormal ? "mean" : "low"));
  const auto second = static_cast<float>(op.real(kIsNormal ? "scale" : "high"));
  const auto bind = [=](StageBuilder& stage) -> BindResult {
    if (const DType type = stage.dtype(stage.result()); type != DType::kFloat) return unsupported_type(type);
    stage.add({runtime::DrawRandom{element_count(stage.result_shape()), kIsNormal, first, second},
               {},
               {stage.new_result()}});
    return kBound;
  };
  const std::span<Value* const> inputs = op.node().inputs();
  return Lowering{.operands = {inputs.begin(), inputs.end()}, .bind = bind, .any_type = true};
}

constexpr Rule kScalarStepsRules[] = {
    {"Cast", lower_any_cast},
    {"CumProd", cumulative<runtime::FoldAxis::Operation::kProduct>},
    {"CumSum", cumulative<runtime::FoldAxis::Operation::kSum>},
    {"RandomNormal", random_floats<true>},
    {"RandomNormalLike", random_floats<true>},
    {"RandomUniform", random_floats<false>},
    {"RandomUniformLike", random_floats<false>},
};

}  // namespace

Family scalar_steps_family() { return {kScalarStepsRules}; }

}  // namespace nnferry::engine
