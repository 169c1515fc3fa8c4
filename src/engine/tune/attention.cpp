// Scaled dot-product attention: written out, as the standard's operator, and as ONNX Runtime's.

#include <algorithm>
#include <cmath>

#include "engine/strided.h"

namespace nnferry::engine {
namespace {

using runtime::Slot;

struct Operand {
  Slot slot;
  Strided layout;
};

// The operands of one step. The leading axes of all broadcast to those of the output.
struct Heads {
  Operand queries;
  Operand keys;  // turned: the last axis counts them
  Operand values;
  Operand mask;
  Slot valid_keys;
  Strided output;
  int64_t past = 0;

  // Sets the sizes of `attention`.
  void add_step(StageBuilder& stage, kernels::Attention attention) const {
    const size_t rank = output.shape.size() - 2;
    attention.queries = output.shape[rank];
    attention.keys = keys.layout.shape.back();
    attention.key_size = queries.layout.shape.back();
    attention.value_size = output.shape.back();
    attention.output_stride = output.strides[rank];
    const runtime::Attend kernel{attention,
                                 {output.shape.begin(), output.shape.end() - 2},
                                 queries.layout.matrices(rank),
                                 keys.layout.matrices(rank),
                                 values.layout.matrices(rank),
                                 mask.layout.matrices(rank),
                                 output.matrices(rank),
                                 past};
    stage.add({.kernel = kernel,
               .reads = {queries.slot, keys.slot, values.slot, mask.slot, valid_keys},
               .writes = {stage.new_result()},
               .task_scratch = kernels::scratch_floats(attention) * static_cast<int64_t>(sizeof(float))});
  }
};

Ints inverse_of(const Ints& order) {
  Ints inverse(order.size());
  for (int64_t axis = 0; axis < std::ssize(order); ++axis) inverse[order[axis]] = axis;
  return inverse;
}

struct WrittenAttention {
  Factor queries;
  Factor keys;
  Factor values;
  std::vector<Scaling> scalings;
  const Value* mask = nullptr;
  const Node* scoring = nullptr;
  const Node* softmax = nullptr;
  const Node* mixing = nullptr;
  const Node* merging = nullptr;  // a Transpose of the result

  bool bind(StageBuilder& stage) const {
    const Ints& scores = stage.shape(softmax->output());
    const int64_t rank = std::ssize(scores);
    const int64_t axis = stage.parameters(*softmax, [](const Operands& op) { return op.integer("axis"); });
    if (normalize_axis(axis, rank) != rank - 1 || stage.shape(scoring->output()) != scores) return false;
    if (mask && (stage.shape(mask).empty() || stage.shape(mask).back() != scores.back())) return false;
    for (const Factor* factor : {&queries, &keys, &values}) {
      if (stage.shape(factor->source).size() < 2) return false;
    }
    double scale = 1;
    for (const Scaling& scaling : scalings) scale *= scaling.factor(stage);
    if (!std::isnormal(static_cast<float>(scale))) return false;
    Strided output = Strided::dense(stage.result_shape());
    if (merging) output = output.permuted(inverse_of(order_of(*merging, stage)));

    const auto operand = [&](const Factor& factor) {
      return Operand{stage.read(factor.source), factor.layout(stage)};
    };
    Heads heads{
        .queries = operand(queries), .keys = operand(keys), .values = operand(values), .output = output};
    if (mask) heads.mask = operand({mask});
    heads.add_step(stage, {.factor = static_cast<float>(scale)});
    return true;
  }
};

bool keeps_last_axis(const Node& transpose) {
  const Attribute* order = transpose.attribute("perm");
  return order && !order->ints.empty() && order->ints.back() == std::ssize(order->ints) - 1;
}

// MatMul, scalings, a mask to add, Softmax, MatMul.
std::optional<Tuning> tune_written(const Operands& op, const Context& context) {
  if (context.find(op.node().input(1))) return std::nullopt;
  WrittenAttention found{.scoring = &op.node()};
  Tuning tuning;
  const Value* value = op.node().output();
  const auto next = [&] { return context.free_user(value); };
  const auto take = [&](std::string_view op_type) -> const Node* {
    const Node* node = next();
    if (!node || !node->is(op_type)) return nullptr;
    tuning.folded.push_back(node);
    value = node->output();
    return node;
  };

  while (const auto scaling = Scaling::of(next(), context)) {
    if (scaling->scaled != value) return std::nullopt;
    found.scalings.push_back(*scaling);
    take(scaling->node->op_type);
  }
  const Value* scores = value;
  if (const Node* sum = take("Add")) {
    if (sum->schema->version < 7) return std::nullopt;
    found.mask = sum->input(sum->input(0) == scores ? 1 : 0);
    tuning.operands.push_back(found.mask);
  }
  found.softmax = take("Softmax");
  if (!found.softmax) return std::nullopt;
  take("Identity");
  const Value* weights = value;
  found.mixing = take("MatMul");
  if (!found.mixing || found.mixing->input(0) != weights) return std::nullopt;
  if (next() && next()->is("Transpose") && keeps_last_axis(*next())) found.merging = take("Transpose");

  found.queries = Factor::trace(op.node().input(0), context, true);
  found.keys = Factor::trace(op.node().input(1), context, true);
  found.values = Factor::trace(found.mixing->input(1), context, false);
  for (const Factor* factor : {&found.queries, &found.keys, &found.values}) {
    factor->add_to(tuning);
    found.scalings.insert(found.scalings.end(), factor->scalings.begin(), factor->scalings.end());
  }
  tuning.results = {value};
  tuning.bind = [found](StageBuilder& stage) { return found.bind(stage); };
  return tuning;
}

// As [batch, heads, length, size], whether or not the heads lie side by side in the last of three axes.
Strided by_head(const Ints& shape, int64_t heads) {
  const Strided dense = Strided::dense(shape);
  return shape.size() == 3 ? dense.split(2, heads).permuted({0, 2, 1, 3}) : dense;
}

// Writes the cached rows and then the fresh ones of each head to `to`, which becomes the operand.
Operand appended(StageBuilder& stage, const Operand& fresh, Slot cached, int64_t past, Slot to) {
  Ints shape = fresh.layout.shape;
  const Ints batch = {shape[0], shape[1]};
  const int64_t rows = shape[2];
  shape[2] += past;
  stage.add({runtime::AppendRows{batch, fresh.layout.matrices(2), past, rows, shape[3]},
             {fresh.slot, cached},
             {to}});
  return {to, Strided::dense(shape)};
}

Operand mask_from_flags(StageBuilder& stage, const Value* flags, float penalty) {
  const int64_t count = element_count(stage.shape(flags));
  const Slot slot = stage.scratch(count);
  stage.add({runtime::MaskFromFlags{count, stage.dtype(flags) == DType::kBool, penalty},
             {stage.read(flags)},
             {slot}});
  return {slot, Strided::dense(stage.shape(flags))};
}

bool is_needed(const Value* value) { return value && value->is_used(); }

struct StandardAttention {
  enum Input : size_t { kQuery, kKey, kValue, kMask, kPastKey, kPastValue, kValidKeys };

  const Node* node;
  int64_t query_heads;
  int64_t key_heads;
  std::optional<double> scale;
  bool causal;

  Operand with_past(StageBuilder& stage, Input input, Input past_input) const {
    const Operand fresh{stage.read(node->input(input)), by_head(stage.shape(node->input(input)), key_heads)};
    const Value* present = node->output(input);
    const Value* past = node->input(past_input);
    if (!past && !is_needed(present)) return fresh;
    const int64_t rows = past ? stage.shape(past)[2] : 0;
    const Ints& shape = fresh.layout.shape;
    const Slot to = is_needed(present) ? stage.new_result(present, Layout::kPlain)
                                       : stage.scratch(element_count(shape) / shape[2] * (shape[2] + rows));
    return appended(stage, fresh, past ? stage.read(past) : Slot{}, rows, to);
  }

  bool bind(StageBuilder& stage) const {
    for (const Input input : {kQuery, kKey, kValue, kPastKey, kPastValue}) {
      if (node->input(input) && stage.dtype(node->input(input)) != DType::kFloat) return false;
    }
    const Value* mask = node->input(kMask);
    const Value* valid = node->input(kValidKeys);
    const int64_t past = node->input(kPastKey) ? stage.shape(node->input(kPastKey))[2] : 0;
    const Ints keys = by_head(stage.shape(node->input(kKey)), key_heads).shape;
    if (mask && (stage.shape(mask).back() != past + keys[2] ||
                 (stage.dtype(mask) != DType::kFloat && stage.dtype(mask) != DType::kBool))) {
      return false;
    }

    // The heads become groups, each with its own keys and values, and the queries within a group.
    const auto grouped = [&](Strided layout) {
      while (layout.shape.size() < 4) layout = layout.with_axis_at(0);
      return layout.split(1, layout.shape[1] == 1 ? 1 : keys[1]);
    };
    const Value* queries = node->input(kQuery);
    Heads heads{.queries = {stage.read(queries), by_head(stage.shape(queries), query_heads)},
                .keys = with_past(stage, kKey, kPastKey),
                .values = with_past(stage, kValue, kPastValue),
                .valid_keys = valid ? stage.read(valid) : Slot{},
                .output = grouped(by_head(stage.result_shape(), query_heads)),
                .past = past};
    if (mask) {
      heads.mask = stage.dtype(mask) == DType::kBool
                       ? mask_from_flags(stage, mask, -INFINITY)
                       : Operand{stage.read(mask), Strided::dense(stage.shape(mask))};
    }
    heads.keys.layout = heads.keys.layout.permuted({0, 1, 3, 2});
    for (Operand* operand : {&heads.queries, &heads.keys, &heads.values, &heads.mask}) {
      operand->layout = grouped(operand->layout);
    }
    const auto factor = static_cast<float>(scale.value_or(1 / std::sqrt(static_cast<double>(keys[3]))));
    heads.add_step(stage, {.factor = factor, .causal = causal, .hides = true});
    return true;
  }
};

std::optional<Tuning> tune_standard(const Operands& op, const Context& /*context*/) {
  const auto in_floats = static_cast<int64_t>(DType::kFloat);
  const bool has_window =
      op.integer("left_window_size", -1) != -1 || op.integer("right_window_size", -1) != -1;
  if (has_window || op.real("softcap") > 0 || op.integer("softmax_precision", in_floats) != in_floats) {
    return std::nullopt;
  }
  const Node& node = op.node();
  const StandardAttention attention{&node, op.integer("q_num_heads", 0), op.integer("kv_num_heads", 0),
                                    op.has("scale") ? std::optional(op.real("scale")) : std::nullopt,
                                    op.flag("is_causal")};
  if (!node.output()) return std::nullopt;
  Tuning tuning{.operands = {node.inputs().begin(), node.inputs().end()},
                .bind = [attention](StageBuilder& stage) { return attention.bind(stage); },
                .results = {node.output()},
                .any_type = true};
  std::erase(tuning.operands, nullptr);
  for (const size_t present : {1, 2}) {
    if (is_needed(node.output(present))) tuning.results.push_back(node.output(present));
  }
  return tuning;
}

constexpr TunerEntry kTuners[] = {{"Attention", tune_standard}};
constexpr TunerEntry kPatterns[] = {{"MatMul", tune_written}};

}  // namespace

Family attention_family() { return {kTuners, kPatterns}; }

}  // namespace nnferry::engine
