#include "verify/input_roles.h"

#include <algorithm>
#include <unordered_set>

#include "base/text.h"
#include "ir/graph.h"

namespace nnferry {
namespace {

bool is_among(std::string_view word, std::initializer_list<std::string_view> words) {
  return std::ranges::count(words, word) > 0;
}

// Whether the node's output holds elements of that input as they are.
bool passes_on(const Use& use) {
  return use.node->is("Concat") ||
         (use.position == 0 &&
          is_among(use.node->op_type, {"Cast", "Expand", "Flatten", "Gather", "Identity", "Reshape", "Slice",
                                       "Squeeze", "Tile", "Transpose", "Unsqueeze"}));
}

Ints sizes_of(const Value* value) { return value != nullptr ? value->fact.sizes().value_or(Ints{}) : Ints{}; }

int64_t integer_attribute(const Node& node, std::string_view name, int64_t fallback) {
  const Attribute* attribute = node.attribute(name);
  return attribute != nullptr && !attribute->ints.empty() ? attribute->ints.front() : fallback;
}

std::optional<int64_t> size_along(const Value* value, int64_t axis) {
  if (value == nullptr || !value->fact.shape) return std::nullopt;
  const Shape& shape = *value->fact.shape;
  if (axis < 0) axis += std::ssize(shape);
  return axis >= 0 && axis < std::ssize(shape) ? shape[axis].constant() : std::nullopt;
}

// The size of the axis that the operand indexes or measures.
std::optional<int64_t> indexed_size(const Node& node, std::string_view operand) {
  const std::string& op = node.op_type;
  const Value* data = node.input(0);
  if (operand == "indices" && is_among(op, {"Gather", "GatherElements", "Scatter", "ScatterElements"}))
    return size_along(data, integer_attribute(node, "axis", 0));
  if (operand == "indices" && is_among(op, {"GatherND", "ScatterND"}) && !sizes_of(data).empty())
    return std::ranges::min(sizes_of(data));
  if (op == "EmbedLayerNormalization" && operand == "input_ids") return size_along(node.input(2), 0);
  if (op == "EmbedLayerNormalization" && operand == "segment_ids") return size_along(node.input(4), 0);
  if (op == "RotaryEmbedding" && operand == "position_ids") return size_along(node.input(2), 0);
  if (op == "ReverseSequence" && operand == "sequence_lens")
    return size_along(data, integer_attribute(node, "time_axis", 0));
  if (operand == "sequence_lens") return size_along(data, integer_attribute(node, "layout", 0));
  if (operand == "batch_indices") return size_along(data, 0);
  if (operand == "target" || operand == "labels") return size_along(data, 1);
  if (operand == "K") return size_along(data, integer_attribute(node, "axis", -1));
  if (operand == "nonpad_kv_seqlen") return size_along(node.input(1), -2);
  return std::nullopt;
}

// Values for an operand of `count` elements that steers the node. Empty for any other.
std::vector<double> setting_for(const Node& node, std::string_view operand, int64_t count) {
  if (count < 1 || count > 2 * kMaxRank) return {};
  const Ints data = sizes_of(node.input(0));
  const Ints last_axes = iota(count, std::max<int64_t>(std::ssize(data) - count, 0));
  std::vector<double> values(count, 1);
  if (operand == "axes" && node.is("Squeeze")) {
    values.clear();
    for (size_t axis = 0; axis < data.size(); ++axis) {
      if (data[axis] == 1) values.push_back(static_cast<double>(axis));
    }
  } else if (operand == "axes" || operand == "axis") {
    values.assign(last_axes.begin(), last_axes.end());
  } else if (operand == "shape" && node.is("Reshape")) {
    values.back() = -1;
  } else if (operand == "split" && (node.is("Split") || node.is("SplitToSequence"))) {
    const int64_t whole = size_along(node.input(0), integer_attribute(node, "axis", 0)).value_or(count);
    const int64_t part = whole / count;
    values.assign(count, static_cast<double>(part));
    values.back() += static_cast<double>(whole % count);
  } else if (operand == "size" && node.is("AffineGrid") && !data.empty()) {
    const Ints image = iota(count);
    values.assign(image.begin(), image.end());
    values.front() = static_cast<double>(data.front());
  } else if (operand == "scales" || operand == "sizes") {
    for (int64_t i = 0; i < count; ++i) {
      const bool is_size = operand == "sizes" && i < std::ssize(data);
      values[i] = (is_size ? static_cast<double>(data[i]) : 1) * (i >= count - 2 ? 2 : 1);
    }
  } else if (is_among(operand, {"ends", "repeats", "depth", "M", "limit"}) || node.is("ConstantOfShape")) {
    values.assign(count, 3);
  } else if (!is_among(operand, {"starts", "steps", "delta", "shape", "pads"})) {
    values.clear();
  }
  return values;
}

void add_demands(const Value& value, const Use& use, InputRole& role) {
  const Node& node = *use.node;
  const Parameter* parameter = node.schema != nullptr ? node.schema->input(use.position) : nullptr;
  if (parameter == nullptr) return;
  const std::string& operand = parameter->name;
  if (const std::optional<int64_t> size = indexed_size(node, operand)) {
    if (is_among(operand, {"sequence_lens", "K", "nonpad_kv_seqlen"})) role.first = 1;
    role.from_back = (role.from_back || !role.end) && operand == "indices" && node.schema->version >= 11;
    role.end = std::min(role.end.value_or(INT64_MAX), *size + role.first);
  }
  if (role.exact.empty()) role.exact = setting_for(node, operand, element_count(sizes_of(&value)));
  role.positive =
      role.positive || operand.ends_with("_scale") || is_among(operand, {"var", "input_var", "ratio"});
  const Value* other = node.is("Equal") ? node.input(1 - use.position) : nullptr;
  if (other != nullptr && other->fact.constant && is_integer(other->fact.dtype) &&
      other->fact.constant->size() == 1)
    role.compared_with.push_back(other->fact.constant->item<int64_t>());
}

}  // namespace

InputRole role_of(const Value& input) {
  InputRole role = {.mask = lowercase(input.name()).find("mask") != std::string::npos};
  std::vector<const Value*> pending = {&input};
  std::unordered_set<const Value*> seen;
  while (!pending.empty()) {
    const Value& value = *pending.back();
    pending.pop_back();
    for (const Use& use : value.uses()) {
      add_demands(value, use, role);
      const Value* output = use.node->output();
      if (passes_on(use) && output != nullptr && seen.insert(output).second) pending.push_back(output);
    }
  }
  std::ranges::sort(role.compared_with);
  return role;
}

}  // namespace nnferry
