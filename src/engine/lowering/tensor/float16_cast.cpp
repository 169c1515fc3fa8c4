#include "runtime/steps/elementwise/float16.h"

#include "engine/bind/stage_builder.h"

namespace nnferry::engine {
namespace {

OrDecline<Lowering> lower_float16_cast(const Operands& op, const Context& /*context*/) {
  const Value* x = op.node().input(0);
  const auto bind = [=](StageBuilder& stage) -> BindResult {
    const auto converts = [&](DType from, DType to) {
      return stage.dtype(x) == from && stage.dtype(stage.result()) == to;
    };
    const bool widens = converts(DType::kFloat16, DType::kFloat);
    if (!widens && !converts(DType::kFloat, DType::kFloat16)) return not_applicable();
    // Transposing is fastest for floats, so the layout changes on the float side.
    const Layout layout = widens ? stage.layout(x) : Layout::kPlain;
    stage.add({.kernel = runtime::ConvertFloat16{element_count(stage.shape(x)), widens},
               .reads = {stage.read(x, layout)},
               .writes = {stage.new_result(layout)}});
    return kBound;
  };
  return Lowering{.operands = {x}, .bind = bind, .any_type = true};
}

constexpr Rule kFloat16CastRules[] = {{"Cast", lower_float16_cast}};

}  // namespace

Family float16_cast_family() { return {kFloat16CastRules}; }

}  // namespace nnferry::engine
