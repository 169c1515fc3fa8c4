#include "runtime/steps/float16.h"

#include "engine/bind/stage_builder.h"
#include "engine/lowering/tuning.h"

namespace nnferry::engine {
namespace {

std::optional<Tuning> tune_cast(const Operands& op, const Context& /*context*/) {
  const Value* x = op.node().input(0);
  const auto bind = [=](StageBuilder& stage) {
    const auto converts = [&](DType from, DType to) {
      return stage.dtype(x) == from && stage.dtype(stage.result()) == to;
    };
    const bool widens = converts(DType::kFloat16, DType::kFloat);
    if (!widens && !converts(DType::kFloat, DType::kFloat16)) return false;
    // Layouts change fastest in floats.
    const Layout layout = widens ? stage.layout(x) : Layout::kPlain;
    stage.add({.kernel = runtime::ConvertFloat16{element_count(stage.shape(x)), widens},
               .reads = {stage.read(x, layout)},
               .writes = {stage.new_result(layout)}});
    return true;
  };
  return Tuning{.operands = {x}, .bind = bind, .any_type = true};
}

constexpr TunerEntry kTuners[] = {{"Cast", tune_cast}};

}  // namespace

Family float16_family() { return {kTuners}; }

}  // namespace nnferry::engine
