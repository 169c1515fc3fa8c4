// The operators that are terms of an epilogue. Where they cannot join a step, they are left to formulas.

#include "engine/bind/stage_builder.h"
#include "engine/lowering/activation.h"
#include "engine/lowering/channel_affine.h"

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
  bool stands_alone = false;  // it has no formula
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

Lowering apply_to(const Value* x, const ChannelTerms& terms) {
  const auto bind = [=](StageBuilder& stage) {
    const std::optional<Layout> layout = layout_for(terms.placement, stage.shape(x), stage.layout(x));
    if (!layout || !(terms.stands_alone || stage.sole_writer(x, *layout))) return false;
    const int64_t channels = channel_count(stage.shape(x), *layout);
    const runtime::Epilogue epilogue = {.scale = stage.constant(weights_of(terms.scale, channels)),
                                        .shift = stage.constant(weights_of(terms.shift, channels)),
                                        .slopes = stage.constant(weights_of(terms.slopes, channels)),
                                        .activation = terms.activation};
    if (!terms.stands_alone) return stage.try_fuse(x, *layout, epilogue);
    stage.apply_epilogue(x, *layout, epilogue);
    return true;
  };
  return {{x}, bind};
}

std::optional<Lowering> lower_affine_term(const Operands& op, const Context& context) {
  const std::optional<ChannelAffine> affine = foldable_affine(op.node(), context);
  if (!affine) return std::nullopt;
  return apply_to(affine->input, {.placement = affine->placement,
                                  .scale = affine->scale,
                                  .shift = affine->shift,
                                  .stands_alone = op.node().is("BatchNormalization")});
}

std::optional<Lowering> lower_image_scaler(const Operands& op, const Context& /*context*/) {
  const std::vector<double> biases = op.reals("bias");
  const int64_t count = std::max<int64_t>(std::ssize(biases), 1);
  return apply_to(op.node().input(0), {.placement = {.count = count, .axis = 1},
                                       .scale = std::vector(count, op.real("scale")),
                                       .shift = biases,
                                       .stands_alone = true});
}

std::optional<Lowering> lower_addend(const Operands& op, const Context& context) {
  if (op.input_count() != 2) return std::nullopt;
  if (std::optional<Lowering> with_constant = lower_affine_term(op, context)) return with_constant;
  const Value* a = op.node().input(0);
  const Value* b = op.node().input(1);
  const auto bind = [=](StageBuilder& stage) {
    if (stage.shape(a) != stage.shape(b)) return false;
    // The step that writes the newer operand can add the older one.
    const Layout layout = stage.common_layout();
    const auto [older, newer] = stage.is_newer(a, b) ? std::pair(b, a) : std::pair(a, b);
    if (!stage.sole_writer(newer, layout) || stage.expression(older)) return false;
    return stage.try_fuse(newer, layout, {.addend = stage.read(older, layout)});
  };
  return Lowering{{a, b}, bind};
}

std::optional<Lowering> lower_activation_term(const Operands& op, const Context& /*context*/) {
  const std::optional<Activation> activation = activation_of(op);
  if (!activation) return std::nullopt;
  return apply_to(op.node().input(0), {.activation = *activation});
}

std::optional<Lowering> lower_leaky_relu(const Operands& op, const Context& /*context*/) {
  return apply_to(op.node().input(0),
                  {.slopes = {op.real("alpha")}, .activation = {Activation::Kind::kLeaky}});
}

std::optional<Lowering> lower_prelu(const Operands& op, const Context& context) {
  if (op.version() < 7) return std::nullopt;  // broadcasting had other rules
  const Tensor* slopes = context.find_floats(op.node().input(1));
  const auto placement = slopes ? ChannelPlacement::of(*slopes) : std::nullopt;
  if (!placement) return std::nullopt;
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
