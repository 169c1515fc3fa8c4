#include "lossy/fidelity/measured_values.h"

#include <algorithm>

#include "base/text.h"
#include "ir/op_types.h"
#include "ir/traversal.h"
#include "ops/core/node_operands.h"
#include "ops/traits/query.h"
#include "rewrite/stored_values.h"

namespace nnferry::lossy {
namespace {

constexpr int64_t kLeastFeatures = 32;

bool is_selection(const Node& node) {
  return is_any_of(node, {"ArgMax", "ArgMin", "Compress", "NonMaxSuppression", "NonZero", "TopK", "Unique"});
}

bool is_float_tensor(const Value& value) {
  return value.fact.kind == Kind::kTensor && is_float(value.fact.dtype);
}

// The node that computes the numbers, before any that only move them or add a bias.
const Node* computing_node(const Value* value) {
  const Node* node = value->producer();
  while (node != nullptr && node->input(0) != nullptr) {
    const bool adds_bias = node->is("Add") && std::ranges::any_of(node->inputs(), stored_constant);
    const bool pools_convolution = node->is("GlobalAveragePool") && node->input(0)->producer() != nullptr &&
                                   node->input(0)->producer()->is("Conv");
    if (!adds_bias && !pools_convolution && !has_class(*node, OpClass::kReshape) &&
        !is_any_of(*node, {"Cast", "Identity"}))
      break;
    node = node->input(adds_bias && stored_constant(node->input(0)) ? 1 : 0)->producer();
  }
  return node;
}

bool is_named_like(const Value& value, std::initializer_list<std::string_view> words) {
  const std::string name = lowercase(value.name());
  return std::ranges::any_of(words,
                             [&](std::string_view word) { return name.find(word) != std::string::npos; });
}

std::optional<int64_t> fixed_size(const Value& value, int64_t axis) {
  const std::optional<Shape>& shape = value.fact.shape;
  return shape && !shape->empty() ? (*shape)[normalize_axis(axis, std::ssize(*shape))].constant()
                                  : std::nullopt;
}

// Of an image's or a table's two candidates, the shorter: there are more pixels or rows than channels.
int64_t likely_channel_axis(const Value& value) {
  const int64_t rank = value.fact.rank().value_or(0);
  if (rank < 3) return -1;
  return fixed_size(value, 1).value_or(INT64_MAX) <= fixed_size(value, -1).value_or(INT64_MAX) ? 1 : -1;
}

int64_t last_long_axis(const Value& value) {
  for (int64_t axis = value.fact.rank().value_or(0) - 1; axis > 0; --axis) {
    if (fixed_size(value, axis) != 1) return axis;
  }
  return -1;
}

MeasuredValue described(const Value& value) {
  if (!is_float_tensor(value)) return {&value, {}, Measure::kLargest};
  const Node* node = computing_node(&value);
  const int64_t last = last_long_axis(value);
  const bool is_table = value.fact.rank().value_or(0) < 4 || last == 1;
  if (node != nullptr && is_any_of(*node, {"Softmax", "LogSoftmax"})) {
    const int64_t axis = node->output() == &value ? NodeOperands(*node).integer("axis") : last;
    return {&value, {axis, node->is("Softmax")}, Measure::kClasses};
  }
  const bool has_features = is_table && fixed_size(value, last) >= kLeastFeatures;
  if (has_features && is_named_like(value, {"embed", "hidden"})) return {&value, {last}, Measure::kEmbedding};
  const bool is_linear =
      node != nullptr && (is_any_of(*node, {"Gemm", "MatMul"}) || (node->is("Conv") && last == 1));
  if (is_linear && is_table && is_named_like(value, {"logit"})) return {&value, {last}, Measure::kClasses};
  if (is_linear && is_table) return {&value, {last}, std::nullopt};
  const bool is_normalized = node != nullptr && has_class(*node, OpClass::kNormalization);
  const bool is_score = node != nullptr && is_any_of(*node, {"Sigmoid", "Concat"});
  if (has_features && (is_normalized || (last == 1 && !is_score)))
    return {&value, {last}, Measure::kEmbedding};
  return {&value, {likely_channel_axis(value)}, Measure::kValues};
}

// The ArgMax of which an output is the label, or null.
const Node* labelling_node(const Value& output) {
  const Node* node = computing_node(&output);
  return node != nullptr && node->is("ArgMax") && is_float_tensor(*node->input(0)) ? node : nullptr;
}

}  // namespace

std::vector<std::string> MeasuredValues::names() const {
  std::vector<std::string> found;
  for (const MeasuredValue& measured : values) found.push_back(measured.value->name());
  return found;
}

MeasuredValues find_measured_values(const Graph& graph, ValueSet rounded) {
  MeasuredValues found;
  std::vector<const Value*> before_selection;
  for (const Node& node : graph.nodes()) {
    if (has_class(node, OpClass::kReadsOnlyShape) && !found.after_selection.contains(node.input(0))) continue;
    const Values inputs = dependencies_of(node);
    const auto reads = [&](const ValueSet& set) {
      return std::ranges::any_of(inputs, [&](const Value* input) { return set.contains(input); });
    };
    if (!reads(rounded)) continue;
    rounded.insert(node.outputs().begin(), node.outputs().end());
    if (!is_selection(node) && !reads(found.after_selection)) continue;
    found.after_selection.insert(node.outputs().begin(), node.outputs().end());
    for (const Value* input : inputs) {
      if (rounded.contains(input) && !found.after_selection.contains(input) && is_float_tensor(*input))
        before_selection.push_back(input);
    }
  }

  const auto add = [&](const MeasuredValue& measured) {
    if (std::ranges::count(found.values, measured.value, &MeasuredValue::value) == 0)
      found.values.push_back(measured);
  };
  for (const Port& port : graph.outputs()) {
    const Node* label = labelling_node(*port.value);
    if (!rounded.contains(port.value)) continue;
    if (!found.after_selection.contains(port.value)) {
      add(described(*port.value));
    } else if (label != nullptr && !found.after_selection.contains(label->input(0))) {
      const Reading reading = {NodeOperands(*label).integer("axis"),
                               described(*label->input(0)).reading.holds_probabilities};
      add({label->input(0), reading, Measure::kClasses});
    } else {
      found.unmeasured_outputs.push_back(port.value->name());
    }
  }
  if (found.unmeasured_outputs.empty()) return found;
  for (const Value* value : before_selection) add(described(*value));
  return found;
}

}  // namespace nnferry::lossy
