// The operators that compute nothing. They are tuned so that they do not end a stage.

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
               .input = stage.read(part, layout),
               .output = output});
    first_column += columns;
  }
}

}  // namespace

std::optional<Tuning> tune_concat(const Operands& op, const Constants& /*constants*/) {
  const std::vector<const Value*> parts(op.node().inputs().begin(), op.node().inputs().end());
  const int64_t axis = op.integer("axis", 1);
  const auto bind = [=](StageBuilder& stage) {
    add_concat_steps(stage, parts, normalize_axis(axis, std::ssize(stage.result_shape())));
    return true;
  };
  return Tuning{parts, bind};
}

std::optional<Tuning> tune_reshape(const Operands& op, const Constants& /*constants*/) {
  const Value* x = op.node().input(0);
  const auto bind = [=](StageBuilder& stage) {
    if (element_count(stage.shape(x)) != element_count(stage.result_shape())) return false;
    stage.alias(x, Layout::kPlain);
    return true;
  };
  return Tuning{{x}, bind};
}

std::optional<Tuning> tune_identity(const Operands& op, const Constants& /*constants*/) {
  const Value* x = op.node().input(0);
  const auto bind = [=](StageBuilder& stage) {
    stage.alias(x, stage.layout(x));
    return true;
  };
  return Tuning{{x}, bind};
}

std::optional<Tuning> tune_dropout(const Operands& op, const Constants& constants) {
  const bool training = op.version() < 7 ? !op.flag("is_test") : op.flag("training_mode");
  return training ? std::nullopt : tune_identity(op, constants);
}

}  // namespace nnferry::engine
