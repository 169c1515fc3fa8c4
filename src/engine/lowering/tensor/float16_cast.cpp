#include "runtime/steps/elementwise/float16.h"

#include "engine/bind/stage_builder.h"

namespace nnferry::engine {
namespace {

OrDecline<Lowering> lower_float16_cast(const Operands& op, const Context& /*context*/) {
  const Value* x = op.node().input(0);
  const auto bind = [=](StageBuilder& stage) -> BindResult {
    const bool widens = stage.dtype(stage.result()) == DType::kFloat;
    const DType narrow = stage.dtype(widens ? x : stage.result());
    if (!is_half_width(narrow) || (!widens && stage.dtype(x) != DType::kFloat)) return not_applicable();
    // Transposing is fastest for floats, so the layout changes on the float side.
    const Layout layout = widens ? stage.layout(x) : Layout::kPlain;
    stage.add(
        {.kernel = runtime::ConvertFloat16{element_count(stage.shape(x)), widens, narrow == DType::kBfloat16},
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
