// Scales, shifts, additions and activations that are fused into the epilogue of the step before them. Where
// that is not possible, formulas.cpp takes them.

#include "engine/bind/stage_builder.h"
#include "engine/lowering/activation.h"
#include "engine/lowering/channel_affine.h"
#include "ops/nn/batch_normalization.h"

namespace nnferry::engine {
namespace {

using kernels::Activation;

// Each list has `placement.count` values, or none.
struct ChannelTerms {
  ChannelPlacement placement;
  std::vector<double> scale;
  std::vector<double> shift;
  std::vector<double> slopes;
  Activation activation;
  bool needs_own_step = false;  // no formula computes it, so it is a step if it cannot be fused
};

// A layout in which the constants follow the fastest axis, `present` if possible.
std::optional<Layout> layout_for(const ChannelPlacement& placement, const Ints& shape, Layout present) {
  const int64_t rank = std::ssize(shape);
  for (const Layout layout : {present, Layout::kPlain, Layout::kChannelsLast}) {
    if (layout == Layout::kChannelsLast && rank < 3) continue;
    if (placement.fits(rank, channel_axis(rank, layout), channel_count(shape, layout))) return layout;
  }
  return std::nullopt;
}

// A node that cannot be fused is left to its formula.
BindResult fuse(StageBuilder& stage, const Value* x, Layout layout, const runtime::Epilogue& epilogue) {
  if (!stage.try_fuse(x, layout, epilogue)) return not_applicable();
  return kBound;
}

Lowering apply_to(const Value* x, const ChannelTerms& terms) {
  const auto bind = [=](StageBuilder& stage) -> BindResult {
    const std::optional<Layout> layout = layout_for(terms.placement, stage.shape(x), stage.layout(x));
    if (!terms.needs_own_step && !(layout && stage.sole_writer(x, *layout))) return not_applicable();
    if (!layout) return decline("its parameters do not follow the channels of shape {}", stage.shape(x));
    const int64_t channels = channel_count(stage.shape(x), *layout);
    const runtime::Epilogue epilogue = {.scale = stage.constant(weights_of(terms.scale, channels)),
                                        .shift = stage.constant(weights_of(terms.shift, channels)),
                                        .slopes = stage.constant(weights_of(terms.slopes, channels)),
                                        .activation = terms.activation};
    if (!terms.needs_own_step) return fuse(stage, x, *layout, epilogue);
    stage.apply_epilogue(x, *layout, epilogue);
    return kBound;
  };
  return {{x}, bind};
}

Decline why_not_affine(const Operands& op, const Context& context) {
  if (BatchNormalization::read(op).training) return decline("training mode is not supported");
  for (const Value* input : op.node().inputs().subspan(1)) {
    if (const auto why = check_constant_floats(input, context)) return *why;
  }
  return decline("its statistics do not fold into one accurate scale and shift for each channel");
}

OrDecline<Lowering> lower_affine_term(const Operands& op, const Context& context) {
  const std::optional<ChannelAffine> affine = foldable_affine(op.node(), context);
  if (!affine) return op.node().is("BatchNormalization") ? why_not_affine(op, context) : not_applicable();
  return apply_to(affine->input, {.placement = affine->placement,
                                  .scale = affine->scale,
                                  .shift = affine->shift,
                                  .needs_own_step = op.node().is("BatchNormalization")});
}

OrDecline<Lowering> lower_image_scaler(const Operands& op, const Context& /*context*/) {
  const std::vector<double> biases = op.reals("bias");
  const int64_t count = std::max<int64_t>(std::ssize(biases), 1);
  return apply_to(op.node().input(0), {.placement = {.count = count, .axis = 1},
                                       .scale = std::vector(count, op.real("scale")),
                                       .shift = biases,
                                       .needs_own_step = true});
}

OrDecline<Lowering> lower_addend(const Operands& op, const Context& context) {
  if (op.input_count() != 2) return not_applicable();
  if (OrDecline<Lowering> with_constant = lower_affine_term(op, context)) return with_constant;
  const Value* a = op.node().input(0);
  const Value* b = op.node().input(1);
  const auto bind = [=](StageBuilder& stage) -> BindResult {
    if (stage.shape(a) != stage.shape(b)) return not_applicable();
    // The step that writes the newer operand can add the older one.
    const Layout layout = stage.common_layout();
    const auto [older, newer] = stage.is_newer(a, b) ? std::pair(b, a) : std::pair(a, b);
    if (!stage.sole_writer(newer, layout) || stage.expression(older)) return not_applicable();
    return fuse(stage, newer, layout, {.addend = stage.read(older, layout)});
  };
  return Lowering{{a, b}, bind};
}

OrDecline<Lowering> lower_activation_term(const Operands& op, const Context& /*context*/) {
  const OrDecline<Activation> activation = activation_of(op);
  if (!activation) return activation.why();
  return apply_to(op.node().input(0), {.activation = *activation});
}

OrDecline<Lowering> lower_leaky_relu(const Operands& op, const Context& /*context*/) {
  return apply_to(op.node().input(0),
                  {.slopes = {op.real("alpha")}, .activation = {Activation::Kind::kLeaky}});
}

OrDecline<Lowering> lower_prelu(const Operands& op, const Context& context) {
  if (op.version() < 7) return not_applicable();  // broadcasting had other rules
  const Tensor* slopes = context.find_floats(op.node().input(1));
  const auto placement = slopes ? ChannelPlacement::of(*slopes) : std::nullopt;
  if (!placement) return not_applicable();
  return apply_to(op.node().input(0), {.placement = *placement,
                                       .slopes = slopes->as<double>().copy(),
                                       .activation = {Activation::Kind::kLeaky}});
}

constexpr Rule kEpilogueTermsRules[] = {
    {"Add", lower_addend},
    {"BatchNormalization", lower_affine_term},
    {"ImageScaler", lower_image_scaler},
    {"LeakyRelu", lower_leaky_relu},
    {"Mul", lower_affine_term},
    {"PRelu", lower_prelu},
    {"", lower_activation_term},
    {"Sub", lower_affine_term},
    {"Sum", lower_addend},
};

}  // namespace

Family epilogue_terms_family() { return {kEpilogueTermsRules}; }

}  // namespace nnferry::engine
