// Fuses scaled dot-product attention that was exported as separate nodes.

#include <cmath>

#include "engine/lowering/attention/heads.h"

namespace nnferry::engine {
namespace {

Ints inverse_of(const Ints& order) {
  Ints inverse(order.size());
  for (int64_t axis = 0; axis < std::ssize(order); ++axis) inverse[order[axis]] = axis;
  return inverse;
}

struct AttentionMatch {
  Factor queries;
  Factor keys;
  Factor values;
  std::vector<Scaling> scalings;
  const Value* mask = nullptr;
  const Node* scoring = nullptr;
  const Node* softmax = nullptr;
  const Node* mixing = nullptr;
  const Node* merging = nullptr;  // a Transpose of the result

  BindResult bind(StageBuilder& stage) const {
    const Ints& scores = stage.shape(softmax->output());
    const int64_t rank = std::ssize(scores);
    const int64_t axis = stage.parameters(*softmax, [](const Operands& op) { return op.integer("axis"); });
    if (normalize_axis(axis, rank) != rank - 1 || stage.shape(scoring->output()) != scores)
      return not_applicable();
    if (mask && (stage.shape(mask).empty() || stage.shape(mask).back() != scores.back()))
      return not_applicable();
    for (const Factor* factor : {&queries, &keys, &values}) {
      if (stage.shape(factor->source).size() < 2) return not_applicable();
    }
    double scale = 1;
    for (const Scaling& scaling : scalings) scale *= scaling.factor(stage);
    if (!std::isnormal(static_cast<float>(scale))) return not_applicable();
    Strided output = Strided::dense(stage.result_shape());
    if (merging) output = output.permuted(inverse_of(order_of(*merging, stage)));

    const auto operand = [&](const Factor& factor) {
      return StridedSlot{stage.read(factor.source), factor.layout(stage)};
    };
    AttentionOperands heads{
        .queries = operand(queries), .keys = operand(keys), .values = operand(values), .output = output};
    if (mask) heads.mask = operand({mask});
    heads.add_step(stage, {.factor = static_cast<float>(scale)});
    return kBound;
  }
};

bool keeps_last_axis(const Node& transpose) {
  const Attribute* order = transpose.attribute("perm");
  return order && !order->ints.empty() && order->ints.back() == std::ssize(order->ints) - 1;
}

// MatMul, scalings, a mask to add, Softmax, MatMul.
OrDecline<Lowering> lower_attention_pattern(const Operands& op, const Context& context) {
  if (context.contains(op.node().input(1))) return not_applicable();
  AttentionMatch found{.scoring = &op.node()};
  Lowering lowering;
  const Value* value = op.node().output();
  const auto next = [&] { return context.unclaimed_user(value); };
  const auto take = [&](std::string_view op_type) -> const Node* {
    const Node* node = next();
    if (!node || !node->is(op_type)) return nullptr;
    lowering.folded.push_back(node);
    value = node->output();
    return node;
  };

  while (const auto scaling = Scaling::of(next(), context)) {
    if (scaling->scaled != value) return not_applicable();
    found.scalings.push_back(*scaling);
    take(scaling->node->op_type);
  }
  const Value* scores = value;
  if (const Node* sum = take("Add")) {
    if (sum->schema->version < 7) return not_applicable();
    found.mask = sum->input(sum->input(0) == scores ? 1 : 0);
    lowering.operands.push_back(found.mask);
  }
  found.softmax = take("Softmax");
  if (!found.softmax) return not_applicable();
  take("Identity");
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
