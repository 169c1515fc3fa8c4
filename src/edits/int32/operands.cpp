#include "edits/int32/operands.h"

#include <algorithm>
#include <unordered_set>

#include "ir/graph.h"
#include "ir/op_types.h"
#include "ops/traits/query.h"
#include "target/catalog.h"
#include "target/legality.h"

namespace nnferry::edits {
namespace {

bool has_known_type(const Value* value) { return value == nullptr || value->fact.dtype != DType::kUnknown; }
bool is_not_a_tensor(const Value* value) { return value != nullptr && value->fact.kind != Kind::kTensor; }

bool any_operand(const Node& node, bool (*test)(const Value*)) {
  return std::ranges::any_of(node.inputs(), test) || std::ranges::any_of(node.outputs(), test);
}

bool has_typed_ports(const Graph* body) {
  const auto is_typed = [](const Port& port) { return has_known_type(port.value); };
  return std::ranges::all_of(body->inputs(), is_typed) && std::ranges::all_of(body->outputs(), is_typed);
}

bool must_stay_as_it_is(const Node& node) {
  if (node.schema == nullptr || !node.schema->domain.empty()) return true;
  if (any_operand(node, [](const Value* value) { return !has_known_type(value); })) return true;
  if (is_any_of(node, {"If", "Loop", "Scan"})) return !std::ranges::all_of(node.subgraphs(), has_typed_ports);
  // The items of a sequence must keep their type, and BitCast depends on the width.
  return any_operand(node, is_not_a_tensor) || node.is("BitCast");
}

bool is_legal_in_int32(const Node& node, const NarrowOperands& narrow) {
  target::Retyping narrowed = {.dtype = DType::kInt32};
  for (size_t position = 0; position < narrow.inputs.size(); ++position) {
    if (narrow.inputs[position]) narrowed.values.push_back(node.input(position));
  }
  for (size_t position = 0; position < narrow.outputs.size(); ++position) {
    if (narrow.outputs[position]) narrowed.values.push_back(node.output(position));
  }
  return narrowed.values.empty() || !target::why_illegal(target::default_profile(), node, narrowed);
}

bool takes_int32(const Parameter* parameter) {
  return parameter != nullptr && parameter->types.allows("tensor", DType::kInt32);
}

// Whether an input decides the type of this output.
bool follows_an_input(const Node& node, const Parameter& output) {
  for (size_t position = 0; position < node.inputs().size(); ++position) {
    const Parameter* input = node.schema->input(position);
    if (node.input(position) != nullptr && input != nullptr && input->type_variable == output.type_variable)
      return true;
  }
  return false;
}

bool is_limit_operand(const Node& node, int position) {
  if (is_any_of(node, {"Slice", "Clip"})) return position == 1 || position == 2;
  return node.is("Loop") && position == 0;
}

}  // namespace

bool is_int64(const Value* value) {
  return value != nullptr && value->fact.kind == Kind::kTensor && value->fact.dtype == DType::kInt64;
}

NarrowOperands narrow_operands(const Node& node) {
  const NarrowOperands none = {std::vector<bool>(node.inputs().size()),
                               std::vector<bool>(node.outputs().size())};
  if (must_stay_as_it_is(node)) return none;
  NarrowOperands narrow = none;
  for (size_t position = 0; position < narrow.inputs.size(); ++position)
    narrow.inputs[position] = is_int64(node.input(position)) && takes_int32(node.schema->input(position));
  const bool chooses_its_type = is_any_of(node, {"Cast", "ConstantOfShape", "If", "Loop", "Scan"});
  for (size_t position = 0; position < narrow.outputs.size(); ++position) {
    const Parameter* output = node.schema->output(position);
    narrow.outputs[position] = is_int64(node.output(position)) && takes_int32(output) &&
                               (chooses_its_type || follows_an_input(node, *output));
  }
  return is_legal_in_int32(node, narrow) ? narrow : none;
}

bool passes_on(const Node& node, size_t position) {
  if (node.is("Concat")) return true;
  if (node.is("Where")) return position > 0;
  if (node.is("Cast")) return is_int64(node.input(0)) && is_int64(node.output());
  return position == 0 && (node.is("Identity") || has_class(node, OpClass::kReshape) ||
                           has_class(node, OpClass::kRearranges) || has_class(node, OpClass::kGather));
}

bool is_only_a_limit(const Use& use) {
  std::vector<Use> pending = {use};
  std::unordered_set<const Node*> visited;
  while (!pending.empty()) {
    const auto [node, position] = pending.back();
    pending.pop_back();
    if (is_limit_operand(*node, position)) continue;
    if (!passes_on(*node, position)) return false;
    if (!visited.insert(node).second) continue;
    for (const Value* output : node->outputs()) {
      if (output == nullptr) continue;
      if (output->is_output()) return false;
      pending.insert(pending.end(), output->uses().begin(), output->uses().end());
    }
  }
  return true;
}

}  // namespace nnferry::edits
