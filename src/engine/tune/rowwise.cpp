// Operators that work row by row: Softmax, the normalizations of the last axes, and Gather.

#include "runtime/steps/rowwise.h"

#include <algorithm>

#include "engine/stage_builder.h"
#include "engine/written_out.h"
#include "runtime/steps/movement.h"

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

std::optional<Tuning> tune_softmax(const Operands& op, const Context& /*context*/) {
  const Value* x = op.node().input(0);
  const int64_t axis = op.integer("axis");
  const bool through_last = op.version() < 13;
  const bool logarithm = op.node().is("LogSoftmax");
  const auto bind = [=](StageBuilder& stage) {
    const int64_t rank = std::ssize(stage.shape(x));
    const int64_t first = normalize_axis(axis, rank);
    add_softmax(stage, x, first, through_last ? rank : first + 1, logarithm);
    return true;
  };
  return Tuning{{x}, bind};
}

struct Normalization {
  const Value* x;
  const Value* scale;
  const Value* bias;
  double epsilon;
  bool centers;

  Tuning tuning(std::function<bool(StageBuilder&)> bind) const {
    Tuning result{{x, scale, bias}, std::move(bind)};
    std::erase(result.operands, nullptr);
    return result;
  }

  // Whether scale and bias have an element for each of the row that starts at `first`, and no more.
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
    const auto read = [&](const Value* term) { return term ? stage.read(term) : Slot{}; };
    const runtime::NormalizeRows kernel{element_count(stage.result_shape()) / columns,
                                        {columns, epsilon, centers}};
    stage.add({kernel, {input, read(scale), read(bias)}, {stage.new_result(layout)}});
  }

  bool bind_from(StageBuilder& stage, int64_t first) const {
    if (!fits(stage, first)) return false;
    add_step(stage, stage.read(x), element_count(stage.shape(x), first, std::ssize(stage.shape(x))));
    return true;
  }
};

std::optional<Tuning> tune_normalization(const Operands& op, const Context& /*context*/) {
  const Node& node = op.node();
  const Normalization norm{node.input(0), node.input(1), node.input(2), op.real("epsilon"),
                           node.is("LayerNormalization")};
  return norm.tuning([norm, axis = op.integer("axis")](StageBuilder& stage) {
    return norm.bind_from(stage, normalize_axis(axis, std::ssize(stage.shape(norm.x))));
  });
}

// Patterns are tried in the graph's order, so a match must be extended to the scale and the bias.
std::optional<NormalizationMatch> longest_match(const Node& last, const Context& context) {
  const ConstantLookup constants = lookup_in(context);
  std::optional<NormalizationMatch> match = match_normalization(last, constants);
  while (match) {
    const Node* user = context.free_user(match->nodes.back()->output());
    const auto longer = user ? match_normalization(*user, constants) : std::nullopt;
    if (!longer || longer->input != match->input) break;
    if (longer->bias && constants(longer->bias)->size() == 1) break;
    match = longer;
  }
  return match;
}

std::optional<Tuning> tune_written_normalization(const Operands& op, const Context& context) {
  const std::optional<NormalizationMatch> match = longest_match(op.node(), context);
  if (!match) return std::nullopt;
  const Normalization norm{match->input, match->scale, match->bias, match->epsilon, match->centers};
  Tuning tuning = norm.tuning([norm, match = *match](StageBuilder& stage) {
    const Ints& shape = stage.shape(norm.x);
    if (const auto first = match.first_axis(std::ssize(shape))) return norm.bind_from(stage, *first);
    if (match.axes != Ints{1} || norm.scale || norm.bias || shape != stage.result_shape()) return false;
    norm.add_step(stage, stage.read(norm.x, Layout::kChannelsLast), shape[1], Layout::kChannelsLast);
    return true;
  });
  tuning.folded = match->nodes;
  return tuning;
}

// A stored table is read where it lies in the file, so that only the rows in use come into memory.
Slot read_table(StageBuilder& stage, const Value* table) {
  const Tensor* stored = stage.known(table);
  if (!stored || stored->dtype() != DType::kFloat) return stage.read(table);
  const auto owner = std::make_shared<const Tensor>(*stored);
  return stage.constant(Tensor::from_bytes(DType::kUint8, {std::ssize(owner->raw())}, {owner, owner->raw()}));
}

runtime::GatherRows gather_kernel(const StageBuilder& stage, const Value* table, int64_t axis,
                                  const Value* indices) {
  const Ints& shape = stage.shape(table);
  return {element_count(shape, 0, axis), shape[axis],
          element_count(shape, axis + 1, std::ssize(shape)) * byte_width(stage.dtype(table)),
          element_count(stage.shape(indices)), stage.dtype(indices) == DType::kInt64};
}

std::optional<Tuning> tune_gather(const Operands& op, const Context& /*context*/) {
  const Value* table = op.node().input(0);
  const Value* indices = op.node().input(1);
  const auto bind = [=, axis = op.integer("axis")](StageBuilder& stage) {
    if (stage.dtype(indices) != DType::kInt64 && stage.dtype(indices) != DType::kInt32) return false;
    stage.add({gather_kernel(stage, table, normalize_axis(axis, std::ssize(stage.shape(table))), indices),
               {read_table(stage, table), stage.read(indices)},
               {stage.new_result()}});
    return true;
  };
  return Tuning{.operands = {table, indices}, .bind = bind, .any_type = true};
}

constexpr TunerEntry kTuners[] = {
    {"Gather", tune_gather},
    {"LayerNormalization", tune_normalization},
    {"LogSoftmax", tune_softmax},
    {"RMSNormalization", tune_normalization},
    {"SimplifiedLayerNormalization", tune_normalization},
    {"Softmax", tune_softmax},
};

constexpr TunerEntry kPatterns[] = {
    {"Div", tune_written_normalization},
    {"Mul", tune_written_normalization},
    {"Add", tune_written_normalization},
};

}  // namespace

Family rowwise_family() { return {kTuners, kPatterns}; }

}  // namespace nnferry::engine
