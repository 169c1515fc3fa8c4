#include "compiler/plan/padding.h"

#include <algorithm>

#include "base/options.h"
#include "base/text.h"
#include "ir/op_types.h"
#include "ops/core/apply.h"
#include "ops/traits/axes.h"
#include "ops/traits/query.h"
#include "runtime/steps/movement/rows.h"

namespace nnferry::compiler {
namespace {

// What follows from a count is evaluated for each of its values.
constexpr int64_t kMostTabulatedCounts = 1 << 16;

// The number of rows, if the node is a Slice that only takes the first ones of `axis`.
std::optional<int64_t> leading_rows_taken(const Node& node, int64_t axis) {
  if (!node.is("Slice")) return std::nullopt;
  const NodeOperands op(node);
  const Ints ends = op.integers("ends");
  const int64_t sliced = op.has("axes") ? normalize_axis(op.integers("axes").front(), op.rank(0)) : 0;
  const bool takes_start =
      op.integers("starts") == Ints{0} && (!op.has("steps") || op.integers("steps") == Ints{1});
  return takes_start && sliced == axis && ends.front() >= 0 ? std::optional(ends.front()) : std::nullopt;
}

// The operand whose values can make the node fail.
const Value* checked_operand(const Node& node) {
  const bool divides = is_any_of(node, {"Div", "Mod"}) && is_integer(node.input(1)->fact.dtype);
  const bool picks =
      is_any_of(node, {"Gather", "GatherElements", "GatherND", "ScatterElements", "ScatterND"}) ||
      node.op_type == "GatherBlockQuantized";
  if (divides || picks) return node.input(1);
  return is_any_of(node, {"GRU", "LSTM", "RNN"}) ? node.input(4) : nullptr;
}

}  // namespace

void refuse_padding(const Node& node, const Value* input) {
  throw Obstacle{&node,
                 fmt::format("it needs the true size of {}, which the data decides", quote(input->name())),
                 advise("end the model before it with {}", Option::kOutputs)};
}

std::optional<Count> PaddingTracker::count_of(const Value* value) const {
  const auto found = counts_.find(value);
  return found != counts_.end() ? std::optional(found->second) : std::nullopt;
}

void PaddingTracker::follow(const Node& node) {
  const std::span<Value* const> inputs = node.inputs();
  const auto padded =
      std::ranges::find_if(inputs, [&](const Value* input) { return counts_.contains(input); });
  const auto size = std::ranges::find_if(inputs, [&](const Value* input) { return sizes_.contains(input); });
  if (padded == inputs.end() && size == inputs.end()) return;
  if (padded == inputs.end()) return follow_size(node, sizes_.at(*size));
  if (engine::reads_only_the_shape(node)) return follow_size(node, counts_.at(*padded));
  if (const std::optional<Count> checked = count_of(checked_operand(node));
      checked && !checked->repeats_first_row) {
    const bool picks_first =
        checked->is_padded_with_zeros && node.op_type.starts_with("Gather") && !count_of(node.input(0));
    if (!picks_first) refuse_padding(node, checked_operand(node));
  }
  try {
    if (has_class(node, OpClass::kReshape) && traits_of(node).axes == nullptr) return follow_reshape(node);
    if (picks_true_rows(node)) return;
    if (!pads_to_fixed_size(node, counts_.at(*padded))) follow_rows(node, padded - inputs.begin());
  } catch (const AxisMixed&) {
    refuse_padding(node, *padded);
  } catch (const NotKnown&) {
    refuse_padding(node, *padded);
  }
}

void PaddingTracker::follow_size(const Node& node, const Count& count) {
  for (const Value* input : node.inputs()) {
    if (!sizes_.contains(input)) continue;
    if (sizes_.at(input).slot != count.slot || !constants_.known_when_binding(node.output()))
      refuse_padding(node, input);
  }
  size_nodes_.push_back(&node);
  for (const Value* output : node.outputs()) {
    if (output != nullptr && !output->fact.constant) sizes_[output] = count;
  }
}

// The facts of the node's outputs in a run whose count has this value.
std::vector<Fact> PaddingTracker::facts_at(const Node& node, const Count& count, int64_t value) const {
  std::unordered_map<const Value*, Fact> found;
  const auto fact_of = [&](const Value* input) {
    if (found.contains(input)) return found.at(input);
    const std::optional<Count> own = count_of(input);
    if (!own || own->slot != count.slot || !input->fact.shape) return input->fact;
    Fact fact = input->fact.without_contents();
    (*fact.shape)[own->axis] = std::min(value, own->padded_size);
    return fact;
  };
  const auto infer = [&](const Node& next) {
    return infer_node(next, NodeOperands(next, fact_of).input_facts());
  };
  for (const Node* earlier : size_nodes_) {
    const std::vector<Fact> facts = infer(*earlier);
    for (size_t position = 0; position < facts.size(); ++position)
      found[earlier->output(position)] = facts[position];
  }
  found.erase(nullptr);
  return infer(node);
}

// TensorFlow appends zeros to the selected boxes up to a fixed number, and the padding is just that.
bool PaddingTracker::pads_to_fixed_size(const Node& node, const Count& count) const {
  if (!node.is("Pad") || !follows_count(node.input(1)) || !count.is_padded_with_zeros ||
      node.input(3) != nullptr)
    return false;
  const NodeOperands op(node);
  const std::optional<Tensor> filler = op.tensor("constant_value");
  if (op.text("mode") != "constant" || (filler && filler->item<double>() != 0)) return false;
  if (count.most > kMostTabulatedCounts) return false;
  const std::optional<Ints> fixed = facts_at(node, count, count.most).front().sizes();
  for (int64_t value = 0; value <= count.most; ++value) {
    const Node& source = *node.input(1)->producer();
    const std::optional<Tensor> pads = facts_at(source, count, value).front().constant;
    if (!fixed || source.outputs().size() != 1 || !pads || pads->ints()[count.axis] != 0) return false;
    if (facts_at(node, count, value).front().sizes() != fixed) return false;
    const Ints amounts = pads->ints();
    if (std::ranges::count(amounts, 0) <
        std::ssize(amounts) - (amounts[std::ssize(*fixed) + count.axis] != 0 ? 1 : 0))
      return false;
  }
  return true;
}

// Such as the boxes that NonMaxSuppression keeps of those that passed a threshold.
bool PaddingTracker::picks_true_rows(const Node& node) {
  const std::optional<Count> rows = node.is("Gather") ? count_of(node.input(0)) : std::nullopt;
  std::optional<Count> picks = rows ? count_of(node.input(1)) : std::nullopt;
  if (!picks || picks->indexes != rows->slot || rows->padded_size != rows->most) return false;
  const NodeOperands op(node);
  if (normalize_axis(op.integer("axis"), op.rank(0)) != rows->axis) return false;
  picks->axis += rows->axis;
  picks->indexes = {};
  counts_[node.output()] = *picks;
  return true;
}

// The rows stay rows if one axis of the result has their number, as many elements come before it, and no
// other axis depends on it.
void PaddingTracker::follow_reshape(const Node& node) {
  const Value* input = node.input(0);
  std::optional<Count> count = count_of(input);
  if (!count || !input->fact.shape) refuse_padding(node, input);
  if (node.inputs().size() > 1 && follows_count(node.input(1)) &&
      sizes_.at(node.input(1)).slot != count->slot)
    refuse_padding(node, input);
  const std::optional<int64_t> before = product(std::span(*input->fact.shape).first(count->axis)).constant();
  const auto shape_at = [&](int64_t rows) {
    try {
      return facts_at(node, *count, rows).front().sizes().value_or(Ints());
    } catch (const Error&) {
      return Ints();
    }
  };
  const Ints bound = shape_at(count->most);
  for (int64_t axis = 0; axis < std::ssize(bound); ++axis) {
    const auto has_rows = [&](int64_t rows) {
      Ints expected = bound;
      expected[axis] = std::min(rows, count->padded_size);
      return shape_at(rows) == expected;
    };
    const Ints tried = {1, 2, 3, std::max<int64_t>(count->most - 1, 1), count->most};
    if (element_count(bound, 0, axis) != before || !std::ranges::all_of(tried, has_rows)) continue;
    count->axis = axis;
    counts_[node.output()] = *count;
    return;
  }
  refuse_padding(node, input);
}

void PaddingTracker::follow_rows(const Node& node, size_t position) {
  const Value* padded = node.input(position);
  Count count = counts_.at(padded);
  if (const auto rows = position == 0 ? leading_rows_taken(node, count.axis) : std::nullopt) {
    count.padded_size = std::min(count.padded_size, *rows);
    counts_[node.output()] = count;
    return;
  }
  const Traits& traits = traits_of(node);
  if (traits.axes == nullptr) refuse_padding(node, padded);
  const NodeOperands op(node);
  const AxisMap axes = traits.axes({.op = op,
                                    .position = position,
                                    .axis = count.axis,
                                    .varies_with_axis = [](const Dim& size) { return size.has_unknown(); },
                                    .are_equal = [](const Dim& a, const Dim& b) { return a == b; }});
  for (size_t other = 0; other < node.inputs().size(); ++other) {
    const Value* input = node.input(other);
    if (input == nullptr) continue;
    const auto wanted = axes.inputs.find(other);
    const std::optional<Count> own = count_of(input);
    bool fits = !own && (!follows_count(input) || (other == 1 && (node.is("Reshape") || node.is("Expand"))));
    if (wanted != axes.inputs.end()) {
      const int64_t axis = normalize_axis(wanted->second.axis, op.rank(other));
      fits = own ? own->slot == count.slot && own->axis == axis && own->padded_size == count.padded_size
                 : fits && wanted->second.broadcasts && op.shape(other)[axis] == Dim(1);
    }
    if (!fits) refuse_padding(node, padded);
  }
  const bool keeps_values = position == 0 && (traits.moved_inputs == 1 || node.is("Cast"));
  count.is_padded_with_zeros = count.is_padded_with_zeros && keeps_values;
  if (!keeps_values || node.is("Pad")) count.indexes = {};
  for (size_t index = 0; index < node.outputs().size(); ++index) {
    const Value* output = node.output(index);
    if (output == nullptr) continue;
    if (!output->fact.rank()) refuse_padding(node, padded);
    count.axis = normalize_axis(axes.outputs[std::min(index, axes.outputs.size() - 1)], *output->fact.rank());
    counts_[output] = count;
  }
}

Located PaddingTracker::look_up(const Value* value, PlanWriter& writer) const {
  const Count& count = sizes_.at(value);
  const Node& node = *value->producer();
  const std::optional<Ints> shape = value->fact.sizes();
  if (count.most > kMostTabulatedCounts) refuse_padding(node, node.input(0));
  std::vector<char> table;
  for (int64_t rows = 0; rows <= count.most; ++rows) {
    const std::optional<Tensor> entry = facts_at(node, count, rows).front().constant;
    if (!entry || entry->shape() != shape || value != node.output()) refuse_padding(node, node.input(0));
    table.insert(table.end(), entry->bytes().begin(), entry->bytes().end());
  }
  const Ints size = {std::ssize(table)};
  const Located entries =
      writer.constant(Tensor::from_bytes(DType::kUint8, size, Bytes::adopt(std::move(table))));
  Located result = writer.buffer(value->fact.dtype, *shape);
  writer.add({runtime::GatherRows{1, count.most + 1, result.bytes(), 1, true},
              {entries.slot, count.slot},
              {result.slot}});
  return result;
}

}  // namespace nnferry::compiler
