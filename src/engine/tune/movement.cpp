// The operators that compute nothing. They are tuned so that they do not end a stage.

#include "runtime/steps/movement.h"
#include "engine/stage_builder.h"
#include "engine/tuning.h"

namespace nnferry::engine {
namespace {

void add_concat_steps(StageBuilder& stage, const std::vector<const Value*>& parts, int64_t axis) {
  const Ints& shape = stage.result_shape();
  const Layout layout = axis == 1 ? stage.common_layout() : Layout::kPlain;
  const int64_t total = element_count(shape);
  const int64_t rows = layout == Layout::kChannelsLast ? total / shape[1] : element_count(shape, 0, axis);
  const runtime::Slot output = stage.new_result(layout);
  int64_t first_column = 0;
  for (const Value* part : parts) {
    const int64_t columns = element_count(stage.shape(part)) / rows;
    stage.add({.kernel = runtime::Copy{rows, columns, total / rows, first_column},
               .reads = {stage.read(part, layout)},
               .writes = {output}});
    first_column += columns;
  }
}

std::optional<Tuning> tune_concat(const Operands& op, const Context& /*context*/) {
  const std::vector<const Value*> parts(op.node().inputs().begin(), op.node().inputs().end());
  const int64_t axis = op.integer("axis", 1);
  const auto bind = [=](StageBuilder& stage) {
    add_concat_steps(stage, parts, normalize_axis(axis, std::ssize(stage.result_shape())));
    return true;
  };
  return Tuning{parts, bind};
}

std::optional<Tuning> tune_reshape(const Operands& op, const Context& /*context*/) {
  const Value* x = op.node().input(0);
  const auto bind = [=](StageBuilder& stage) {
    if (element_count(stage.shape(x)) != element_count(stage.result_shape())) return false;
    stage.alias(x, Layout::kPlain);
    return true;
  };
  return Tuning{.operands = {x}, .bind = bind, .any_type = true};
}

std::optional<Tuning> tune_identity(const Operands& op, const Context& /*context*/) {
  const Value* x = op.node().input(0);
  const auto bind = [=](StageBuilder& stage) {
    stage.alias(x, stage.layout(x));
    return true;
  };
  return Tuning{.operands = {x}, .bind = bind, .any_type = true};
}

std::optional<Tuning> tune_dropout(const Operands& op, const Context& context) {
  const bool training = op.version() < 7 ? !op.flag("is_test") : op.flag("training_mode");
  return training ? std::nullopt : tune_identity(op, context);
}

constexpr TunerEntry kTuners[] = {
    {"Concat", tune_concat},     {"Dropout", tune_dropout}, {"Flatten", tune_reshape},
    {"Identity", tune_identity}, {"Reshape", tune_reshape}, {"Squeeze", tune_reshape},
    {"Unsqueeze", tune_reshape},
};

}  // namespace

Family movement_family() { return {kTuners}; }

}  // namespace nnferry::engine
