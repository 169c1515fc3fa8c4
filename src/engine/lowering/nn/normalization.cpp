// Softmax, and the normalizations of the last axes.

#include <algorithm>

#include "engine/bind/stage_builder.h"
#include "engine/lowering/constant_lookup.h"
#include "engine/lowering/optional_operands.h"
#include "runtime/steps/elementwise/elementwise.h"
#include "runtime/steps/movement/layout.h"
#include "runtime/steps/rowwise/rowwise.h"

namespace nnferry::engine {
namespace {

using runtime::Slot;

void add_softmax(StageBuilder& stage, const Value* x, int64_t first, int64_t end, bool logarithm) {
  const Ints& shape = stage.shape(x);
  const int64_t outer = element_count(shape, 0, first);
  const int64_t columns = element_count(shape, first, end);
  const int64_t inner = element_count(shape) / outer / columns;
  const runtime::Softmax kernel{outer * inner, columns, logarithm};
  if (inner == 1) {
    stage.add({kernel, {stage.read(x)}, {stage.new_result()}});
  } else if (first == 1) {
    stage.add({kernel, {stage.read(x, Layout::kChannelsLast)}, {stage.new_result(Layout::kChannelsLast)}});
  } else {
    const Slot rows = stage.scratch(element_count(shape));
    stage.add({runtime::Transpose{outer, columns, inner}, {stage.read(x)}, {rows}});
    stage.add({kernel, {rows}, {rows}});
    stage.add({runtime::Transpose{outer, inner, columns}, {rows}, {stage.new_result()}});
  }
}

OrDecline<Lowering> lower_softmax(const Operands& op, const Context& /*context*/) {
  const Value* x = op.node().input(0);
  const int64_t axis = op.integer("axis");
  const bool through_last = op.version() < 13;
  const bool logarithm = op.node().is("LogSoftmax");
  const auto bind = [=](StageBuilder& stage) -> BindResult {
    const int64_t rank = std::ssize(stage.shape(x));
    const int64_t first = normalize_axis(axis, rank);
    add_softmax(stage, x, first, through_last ? rank : first + 1, logarithm);
    return kBound;
  };
  return Lowering{{x}, bind};
}

struct Normalization {
  const Value* x;
  const Value* scale;
  const Value* bias;
  double epsilon;
  bool centers;

  Lowering lowering(Bind bind) const {
    Lowering result{{x, scale, bias}, std::move(bind)};
    std::erase(result.operands, nullptr);
    return result;
  }

  // Whether scale and bias have exactly the shape of the normalized axes, which start at `first`.
  bool fits(const StageBuilder& stage, int64_t first) const {
    const Ints& shape = stage.shape(x);
    const int64_t rank = std::ssize(shape);
    const auto fills_row = [&](const Value* term) {
      if (!term) return true;
      Ints sizes = stage.shape(term);
      if (std::ssize(sizes) > rank) return false;
      sizes.insert(sizes.begin(), shape.size() - sizes.size(), 1);
      return element_count(sizes, 0, first) == 1 &&
             std::equal(shape.begin() + first, shape.end(), sizes.begin() + first);
    };
    return fills_row(scale) && fills_row(bias);
  }

  void add_step(StageBuilder& stage, Slot input, int64_t columns, Layout layout = Layout::kPlain) const {
    const runtime::NormalizeRows kernel{element_count(stage.result_shape()) / columns,
                                        {columns, epsilon, centers}};
    stage.add(
        {kernel, {input, stage.read_if_given(scale), stage.read_if_given(bias)}, {stage.new_result(layout)}});
  }

  BindResult bind_from(StageBuilder& stage, int64_t first) const {
    if (!fits(stage, first))
      return decline("the scale or bias does not match the normalized axes of shape {}", stage.shape(x));
    add_step(stage, stage.read(x), element_count(stage.shape(x), first, std::ssize(stage.shape(x))));
    return kBound;
  }
};

OrDecline<Lowering> lower_normalization(const Operands& op, const Context& /*context*/) {
  const Node& node = op.node();
  const Normalization norm{node.input(0), node.input(1), node.input(2), op.real("epsilon"),
                           node.is("LayerNormalization")};
  return norm.lowering([norm, axis = op.integer("axis")](StageBuilder& stage) -> BindResult {
    return norm.bind_from(stage, normalize_axis(axis, std::ssize(stage.shape(norm.x))));
  });
}

// Patterns are tried in the graph's order, so a match must be extended to the scale and the bias.
std::optional<NormalizationMatch> longest_match(const Node& last, const Context& context) {
  const ConstantLookup constants = lookup_in(context);
  std::optional<NormalizationMatch> match = match_normalization(last, constants);
  while (match) {
    const Node* user = context.unclaimed_user(match->nodes.back()->output());
    const auto longer = user ? match_normalization(*user, constants) : std::nullopt;
    if (!longer || longer->input != match->input) break;
    if (longer->bias && constants(longer->bias)->size() == 1) break;
    match = longer;
  }
  return match;
}

OrDecline<Lowering> lower_normalization_pattern(const Operands& op, const Context& context) {
  const std::optional<NormalizationMatch> match = longest_match(op.node(), context);
  if (!match) return not_applicable();
  const Normalization norm{match->input, match->scale, match->bias, match->epsilon, match->centers};
  Lowering lowering = norm.lowering([norm, match = *match](StageBuilder& stage) -> BindResult {
    const Ints& shape = stage.shape(norm.x);
    if (const auto first = match.first_axis(std::ssize(shape))) return norm.bind_from(stage, *first);
    if (match.axes != Ints{1} || norm.scale || norm.bias || shape != stage.result_shape())
      return not_applicable();
    norm.add_step(stage, stage.read(norm.x, Layout::kChannelsLast), shape[1], Layout::kChannelsLast);
    return kBound;
  });
  lowering.folded = match->nodes;
  return lowering;
}

// norm(input + skip + bias), and that sum as its fourth output.
template <bool kCenters>
OrDecline<Lowering> lower_skip_normalization(const Operands& op, const Context& /*context*/) {
  const Node& node = op.node();
  const Normalization norm{node.input(0), node.input(2), kCenters ? node.input(3) : nullptr,
                           op.real("epsilon"), kCenters};
  const Value* skip = node.input(1);
  const Value* bias = node.input(kCenters ? 4 : 3);
  const Value* sum = node.output(3);
  return lowering_with_all_inputs(node, {sum}, [=](StageBuilder& stage) -> BindResult {
    if (stage.shape(skip) != stage.shape(norm.x))
      return decline("broadcasting {} against {} is not supported", stage.shape(skip), stage.shape(norm.x));
    const int64_t count = element_count(stage.shape(skip));
    const int64_t columns = stage.shape(skip).back();
    const bool is_skip_newer = stage.is_newer(skip, norm.x);
    const Value* newer = is_skip_newer ? skip : norm.x;
    const runtime::Epilogue terms{.shift = stage.read_if_given(bias),
                                  .addend = stage.read(is_skip_newer ? norm.x : skip)};
    // A bias that is not constant might be computed after the step into which it is fused.
    Slot added = !bias || stage.known(bias) ? stage.fuse_into_writer(newer, Layout::kPlain, terms) : Slot{};
    if (!added) {
      added = stage.scratch(count);
      stage.add({runtime::Elementwise{count / columns, columns}, {stage.read(newer)}, {added}, terms});
    }
    if (is_needed(sum)) stage.place_result(sum, added, Layout::kPlain);
    norm.add_step(stage, added, columns);
    return kBound;
  });
}

constexpr Rule kNormalizationRules[] = {
    {"LayerNormalization", lower_normalization},
    {"LogSoftmax", lower_softmax},
    {"RMSNormalization", lower_normalization},
    {"SimplifiedLayerNormalization", lower_normalization},
    {"SkipLayerNormalization", lower_skip_normalization<true>, kMicrosoftDomain},
    {"SkipSimplifiedLayerNormalization", lower_skip_normalization<false>, kMicrosoftDomain},
    {"Softmax", lower_softmax},
};

constexpr Rule kNormalizationPatterns[] = {
    {"Div", lower_normalization_pattern},
    {"Mul", lower_normalization_pattern},
    {"Add", lower_normalization_pattern},
};

}  // namespace

Family normalization_family() { return {kNormalizationRules, kNormalizationPatterns}; }

}  // namespace nnferry::engine
