// Gelu, HardSwish and SiLU that were exported as arithmetic, and Gelu with a bias. Each becomes an epilogue.

#include "engine/bind/stage_builder.h"
#include "engine/lowering/constant_lookup.h"
#include "engine/lowering/optional_operands.h"

namespace nnferry::engine {
namespace {

using Curve = kernels::Activation::Kind;

Lowering as_epilogue(const Match& match, Curve curve) {
  const Value* x = match.input;
  const auto bind = [=](StageBuilder& stage) -> BindResult {
    if (stage.shape(x) != stage.result_shape()) return not_applicable();
    stage.apply_epilogue(x, stage.layout(x), {.activation = {curve}});
    return kBound;
  };
  return {{x}, bind, match.nodes};
}

OrDecline<Lowering> lower_gated(const Operands& op, const Context& context) {
  if (const auto gelu = match_gelu(op.node(), lookup_in(context))) {
    return as_epilogue(*gelu, gelu->approximates ? Curve::kGeluTanh : Curve::kGelu);
  }
  const std::optional<Match> swish = match_hard_swish(op.node(), lookup_in(context));
  if (!swish) return not_applicable();
  return as_epilogue(*swish, Curve::kHardSwish);
}

template <Curve kCurve>
OrDecline<Lowering> lower_biased(const Operands& op, const Context& context) {
  const Value* x = op.node().input(0);
  const Value* bias = op.node().input(1);
  // A bias that is not constant might be computed after the step into which it is fused.
  if (bias && !context.find(bias)) return not_constant(bias);
  return lowering_with_all_inputs(op.node(), {}, [=](StageBuilder& stage) -> BindResult {
    stage.apply_epilogue(x, Layout::kPlain, {.shift = stage.read_if_given(bias), .activation = {kCurve}});
    return kBound;
  });
}

constexpr Rule kActivationPatternsRules[] = {
    {"BiasGelu", lower_biased<Curve::kGelu>, kMicrosoftDomain},
    {"FastGelu", lower_biased<Curve::kGeluTanh>, kMicrosoftDomain},
};

// x * sigmoid(x)
OrDecline<Lowering> lower_silu(const Operands& op, const Context& context) {
  Value* x = op.node().input(0);
  const Node* product = context.unclaimed_user(op.node().output());
  if (!product || !product->is("Mul") || (product->input(0) != x && product->input(1) != x))
    return not_applicable();
  return as_epilogue({x, {product}}, Curve::kSilu);
}

constexpr Rule kActivationPatterns[] = {{"Sigmoid", lower_silu}, {"Div", lower_gated}, {"Mul", lower_gated}};

}  // namespace

Family activation_patterns_family() { return {kActivationPatternsRules, kActivationPatterns}; }

}  // namespace nnferry::engine
