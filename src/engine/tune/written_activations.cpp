// Activations that an exporter wrote out as arithmetic. They become part of an epilogue.

#include "engine/stage_builder.h"
#include "engine/written_out.h"

namespace nnferry::engine {
namespace {

using Curve = kernels::Activation::Kind;

Tuning as_epilogue(const Match& match, Curve curve) {
  const Value* x = match.input;
  const auto bind = [=](StageBuilder& stage) {
    if (stage.shape(x) != stage.result_shape()) return false;
    stage.apply_epilogue(x, stage.layout(x), {.activation = {curve}});
    return true;
  };
  return {{x}, bind, match.nodes};
}

std::optional<Tuning> tune_gated(const Operands& op, const Context& context) {
  if (const auto gelu = match_gelu(op.node(), lookup_in(context))) {
    return as_epilogue(*gelu, gelu->approximates ? Curve::kGeluTanh : Curve::kGelu);
  }
  const std::optional<Match> swish = match_hard_swish(op.node(), lookup_in(context));
  return swish ? std::optional(as_epilogue(*swish, Curve::kHardSwish)) : std::nullopt;
}

constexpr TunerEntry kPatterns[] = {{"Div", tune_gated}, {"Mul", tune_gated}};

}  // namespace

Family written_activations_family() { return {{}, kPatterns}; }

}  // namespace nnferry::engine
