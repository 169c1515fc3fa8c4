// Fuses scaled dot-product attention that was exported as separate nodes.

#include <algorithm>
#include <cmath>

#include "engine/lowering/attention/heads.h"
#include "ops/tensor/movement.h"

namespace nnferry::engine {
namespace {

Placement placement_of(StageBuilder& stage, const Factor& factor) {
  Placement placement = stage.locate(factor.source);
  for (const Node* transpose : factor.transposes)
    placement = placement.transposed(order_of(*transpose, stage));
  return placement;
}

// The shape of scores, or of a stack of other matrices, with the last batch axis split into groups.
Ints in_groups(Ints shape, int64_t groups) {
  if (shape.size() < 3) return shape;
  shape.end()[-3] /= groups;
  shape.insert(shape.end() - 3, groups);
  return shape;
}

// Keys that an Expand and a Reshape repeat for several heads are read once for each such group.
int64_t groups_in(const Placement& keys) {
  if (keys.axes.size() < 3 || keys.axes.end()[-3].empty()) return 1;
  const kernels::View::Loop& outer = keys.axes.end()[-3].front();
  return outer.stride == 0 ? 1 : outer.size;
}

// The factor where it lies, broadcast to the batch of `scores`. It is copied if strides cannot describe it.
StridedSlot matrices_of(StageBuilder& stage, const Factor& factor, Ints scores, int64_t groups) {
  const Ints own = factor.layout(stage).shape;
  std::copy(own.end() - 2, own.end(), scores.end() - 2);
  const Ints shape = in_groups(scores, groups);
  const Placement placement = placement_of(stage, factor).broadcast_to(scores);
  const auto axes = placement.view().along(shape);
  if (!axes || std::ranges::any_of(*axes, [](const auto& loops) { return loops.size() > 1; })) {
    const runtime::Slot slot = stage.read(factor.source);
    Strided layout = factor.layout(stage);
    if (own.size() > 2) layout = layout.split(std::ssize(own) - 3, own.end()[-3] == 1 ? 1 : groups);
    return {slot, layout};
  }
  Ints strides;
  for (const kernels::View::Loops& loops : *axes) strides.push_back(loops.empty() ? 0 : loops.front().stride);
  return {placement.slot.advanced(placement.offset), {shape, strides}};
}

struct AttentionMatch {
  Factor queries;
  Factor keys;
  Factor values;
  std::vector<Scaling> scalings;
  const Node* hiding = nullptr;  // Where(shown, scores, penalty)
  const Value* mask = nullptr;
  const Node* scoring = nullptr;
  const Node* softmax = nullptr;
  const Node* clearing = nullptr;   // Where(IsNaN(weights), 0, weights)
  std::vector<const Node*> copies;  // Identity and Cast nodes along the way
  const Node* mixing = nullptr;
  const Node* merging = nullptr;  // a Transpose of the result

  const Value* shown() const { return hiding ? hiding->input(0) : nullptr; }

  // NaN unless it is a single known number.
  static float number_in(const StageBuilder& stage, const Value* value) {
    const Tensor* tensor = stage.known(value);
    return tensor && tensor->size() == 1 ? tensor->item<float>() : NAN;
  }

  bool fits(const StageBuilder& stage) const {
    const Ints& scores = stage.shape(softmax->output());
    const int64_t rank = std::ssize(scores);
    const int64_t axis = stage.parameters(*softmax, [](const Operands& op) { return op.integer("axis"); });
    if (normalize_axis(axis, rank) != rank - 1 || stage.shape(scoring->output()) != scores) return false;
    for (const Value* term : {mask, shown()}) {
      if (term && (stage.shape(term).empty() || stage.shape(term).back() != scores.back())) return false;
    }
    for (const Factor* factor : {&queries, &keys, &values}) {
      if (stage.shape(factor->source).size() < 2 || stage.dtype(factor->source) != DType::kFloat)
        return false;
    }
    const auto gives_floats = [&](const Node* node) { return stage.dtype(node->output()) == DType::kFloat; };
    if (hiding && !(std::abs(number_in(stage, hiding->input(2))) > 0)) return false;
    if (clearing && number_in(stage, clearing->input(1)) != 0) return false;
    return std::ranges::all_of(copies, gives_floats) && stage.shape(mixing->input(0)) == scores;
  }

  // Whether the number of keys is left to the run. Any other length is declined.
  OrDecline<bool> has_growing_keys(const StageBuilder& stage) const {
    const bool grows = stage.growing_axis(scoring->input(1)).has_value();
    const auto follows_keys = [&](const Value* value, int64_t from_back) {
      if (!value) return true;
      const std::optional<int64_t> axis = stage.growing_axis(value);
      return grows ? axis == std::ssize(stage.shape(value)) - from_back : !axis;
    };
    if (stage.growing_axis(scoring->input(0)) || !follows_keys(scoring->input(1), 1) ||
        !follows_keys(mixing->input(1), 2) || !follows_keys(mask, 1) || !follows_keys(shown(), 1))
      return not_applicable();
    return grows;
  }

  BindResult bind(StageBuilder& stage) const {
    if (!fits(stage)) return not_applicable();
    double scale = 1;
    for (const Scaling& scaling : scalings) scale *= scaling.factor(stage);
    if (!std::isnormal(static_cast<float>(scale))) return not_applicable();
    const OrDecline<bool> grows = has_growing_keys(stage);
    if (!grows) return grows.why();

    Strided output = Strided::dense(stage.result_shape());
    if (merging) output = output.permuted(inverse_of(order_of(*merging, stage)));
    const int64_t groups = groups_in(placement_of(stage, keys));
    const auto split = [&](StridedSlot term) {
      const Ints& shape = term.layout.shape;
      if (shape.size() > 2)
        term.layout = term.layout.split(std::ssize(shape) - 3, shape.end()[-3] == 1 ? 1 : groups);
      return term;
    };
    AttentionOperands heads{.queries = matrices_of(stage, queries, output.shape, groups),
                            .keys = matrices_of(stage, keys, output.shape, groups),
                            .values = matrices_of(stage, values, output.shape, groups),
                            .output = split({{}, output}).layout,
                            .grows = *grows};
    if (mask) heads.mask = split({stage.read(mask), Strided::dense(stage.shape(mask))});
    if (hiding) {
      heads.penalties = split(penalties_of(stage, shown(), runtime::MaskPenalties::Form::kBools,
                                           stage.shape(shown()), number_in(stage, hiding->input(2))));
    }
    heads.add_step(stage, {.factor = static_cast<float>(scale),
                           .masking = {.penalties_replace = true, .zeroes_nan_rows = clearing != nullptr}});
    return kBound;
  }
};

// PyTorch's guard for a row that sees no key: Where(IsNaN(weights), 0, weights).
const Node* nan_guard_of(const Value* weights, const Context& context) {
  if (weights->is_output() || std::ranges::distance(weights->uses()) != 2) return nullptr;
  for (const Use& use : weights->uses()) {
    if (!context.is_unclaimed(use.node) || !use.node->is("IsNaN")) continue;
    const Node* choice = context.unclaimed_user(use.node->output());
    if (choice && choice->is("Where") && choice->input(0) == use.node->output() &&
        choice->input(2) == weights && context.known_when_binding(choice->input(1)))
      return choice;
  }
  return nullptr;
}

bool keeps_last_axis(const Node& transpose) {
  const Attribute* order = transpose.attribute("perm");
  return order && !order->ints.empty() && order->ints.back() == std::ssize(order->ints) - 1;
}

// MatMul, scalings, a mask that hides and one to add, Softmax, MatMul.
OrDecline<Lowering> lower_attention_pattern(const Operands& op, const Context& context) {
  if (context.contains(op.node().input(1))) return not_applicable();
  AttentionMatch found{.scoring = &op.node()};
  Lowering lowering{.any_type = true, .takes_growing = true};
  const Value* value = op.node().output();
  const auto next = [&] { return context.unclaimed_user(value); };
  const auto take = [&](std::string_view op_type) -> const Node* {
    const Node* node = next();
    if (!node || !node->is(op_type)) return nullptr;
    lowering.folded.push_back(node);
    value = node->output();
    return node;
  };
  const auto take_copies = [&] {
    while (next() && (next()->is("Identity") || next()->is("Cast")))
      found.copies.push_back(take(next()->op_type));
  };

  while (const auto scaling = Scaling::of(next(), context)) {
    if (scaling->scaled != value) return not_applicable();
    found.scalings.push_back(*scaling);
    take(scaling->node->op_type);
  }
  take_copies();
  if (next() && next()->is("Where") && next()->input(1) == value &&
      context.known_when_binding(next()->input(2))) {
    found.hiding = take("Where");
    lowering.operands.push_back(found.shown());
  }
  const Value* scores = value;
  if (const Node* sum = take("Add")) {
    if (sum->schema->version < 7) return not_applicable();
    found.mask = sum->input(sum->input(0) == scores ? 1 : 0);
    lowering.operands.push_back(found.mask);
  }
  found.softmax = take("Softmax");
  if (!found.softmax) return not_applicable();
  found.clearing = value ? nan_guard_of(value, context) : nullptr;
  if (found.clearing) {
    lowering.folded.insert(lowering.folded.end(), {found.clearing->input(0)->producer(), found.clearing});
    value = found.clearing->output();
  }
  take_copies();
  const Value* weights = value;
  found.mixing = take("MatMul");
  if (!found.mixing || found.mixing->input(0) != weights) return not_applicable();
  if (next() && next()->is("Transpose") && keeps_last_axis(*next())) found.merging = take("Transpose");

  found.queries = Factor::trace(op.node().input(0), context, true);
  found.keys = Factor::trace(op.node().input(1), context, true);
  found.values = Factor::trace(found.mixing->input(1), context, false);
  for (const Factor* factor : {&found.queries, &found.keys, &found.values}) {
    factor->add_to(lowering);
    found.scalings.insert(found.scalings.end(), factor->scalings.begin(), factor->scalings.end());
  }
  lowering.results = {value};
  lowering.bind = [found](StageBuilder& stage) { return found.bind(stage); };
  return lowering;
}

constexpr Rule kAttentionPatterns[] = {{"MatMul", lower_attention_pattern}};

}  // namespace

Family attention_pattern_family() { return {{}, kAttentionPatterns}; }

}  // namespace nnferry::engine
