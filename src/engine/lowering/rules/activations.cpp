// Activations that an exporter wrote out as arithmetic, or fused with a bias. They join an epilogue.

#include "engine/bind/stage_builder.h"
#include "engine/compile/written_out.h"
#include "engine/lowering/whole_node.h"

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

template <Curve kCurve>
std::optional<Tuning> tune_biased(const Operands& op, const Context& context) {
  const Value* x = op.node().input(0);
  const Value* bias = op.node().input(1);
  // A bias from the run might be written after the step that takes it in.
  if (bias && !context.find(bias)) return std::nullopt;
  return tuning_of_all(op.node(), {}, [=](StageBuilder& stage) {
    stage.apply_epilogue(x, Layout::kPlain, {.shift = stage.read_if_given(bias), .activation = {kCurve}});
    return true;
  });
}

constexpr TunerEntry kTuners[] = {
    {"BiasGelu", tune_biased<Curve::kGelu>, kMicrosoftDomain},
    {"FastGelu", tune_biased<Curve::kGeluTanh>, kMicrosoftDomain},
};

// x * sigmoid(x)
std::optional<Tuning> tune_silu(const Operands& op, const Context& context) {
  Value* x = op.node().input(0);
  const Node* product = context.free_user(op.node().output());
  if (!product || !product->is("Mul") || (product->input(0) != x && product->input(1) != x))
    return std::nullopt;
  return as_epilogue({x, {product}}, Curve::kSilu);
}

constexpr TunerEntry kPatterns[] = {{"Sigmoid", tune_silu}, {"Div", tune_gated}, {"Mul", tune_gated}};

}  // namespace

Family activations_family() { return {kTuners, kPatterns}; }

}  // namespace nnferry::engine
