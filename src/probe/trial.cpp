#include "probe/trial.h"

#include <algorithm>

#include "analysis/declarations.h"
#include "analysis/inference.h"
#include "base/text.h"
#include "interp/interpreter.h"
#include "opset/move_model.h"
#include "probe/operands.h"
#include "target/attribute_choices.h"
#include "target/legality.h"
#include "target/profile.h"

namespace nnferry::probe {
namespace {

// IR version 3, which the oldest opsets get, also lists the weights as inputs.
void keep_only_fed_inputs(Model& model) {
  for (size_t position = model.graph->inputs().size(); position-- > 0;) {
    if (model.graph->input(position)->has_initializer()) model.graph->remove_input(position);
  }
  model.ir_version = newest_ir_version();
}

FedModel at_opset(const Row& row, const Placeholders& placeholders, int opset, int standard_opset) {
  if (!row.domain.empty())
    return build_expression(row, placeholders, {{"", standard_opset}, {row.domain, opset}});
  FedModel built = build_expression(row, placeholders, {{"", row.opset}});
  update_facts(built.model);
  declare_facts(built.model);
  built.model = opset::move_model(built.model, {.opset = opset}).model;
  keep_only_fed_inputs(built.model);
  return built;
}

Node* find_subject(const Model& model, const Row& row) {
  if (row.op_type.empty()) return model.graph->output(0)->producer();
  for (Node& node : model.graph->nodes()) {
    if (node.op_type == row.op_type && node.schema != nullptr) return &node;
  }
  return nullptr;
}

bool feed_constant(Node& node, size_t position, Feeds& feeds) {
  const Value* constant = node.input(position);
  if (constant == nullptr || constant->initializer == nullptr) return false;
  const Tensor values = constant->initial_tensor();
  Value* input = node.graph().add_value(node.graph().fresh_name("fed"));
  node.graph().add_input(input, {.type = Fact::of(values).type()});
  node.set_input(position, input);
  feeds.push_back({input->name(), values});
  return true;
}

// Returns false if that changes nothing.
bool state_default(Node& node, const AttributeSpec* spec) {
  if (spec == nullptr || node.attribute(spec->name) != nullptr) return false;
  const std::optional<Attribute> attribute = target::stated_default(*spec);
  if (attribute) node.add_attribute(*attribute);
  return attribute.has_value();
}

// The mover widens a type that an older version lacks.
bool has_operand_of_type(const Node& node, DType dtype) {
  return std::ranges::any_of(operands_of(node),
                             [&](const Operand& operand) { return operand.dtype() == dtype; });
}

std::string label_of(const Row& row, const Variation& variation, const Node& subject) {
  if (row.op_type.empty()) return row.expression;
  std::string label = fmt::format("{}-{}: {}", target::operator_key(row.domain, row.op_type),
                                  subject.schema->version, row.expression);
  if (varies_type(row)) label += fmt::format(", T is {}", name_of(variation.placeholders.dtype));
  if (varies_rank(row)) label += fmt::format(", rank {}", variation.placeholders.rank);
  if (variation.fed_input)
    label += fmt::format(", {} is not constant", quote(subject.schema->input(*variation.fed_input)->name));
  if (!variation.stated_default.empty())
    label += fmt::format(", {} is stated", quote(variation.stated_default));
  return label;
}

std::unique_ptr<Trial> varied_trial(const Row& row, const Variation& variation, FedModel built) {
  Node* subject = find_subject(built.model, row);
  if (subject == nullptr) return nullptr;
  if (variation.fed_input && !feed_constant(*subject, *variation.fed_input, built.feeds)) return nullptr;
  if (!variation.stated_default.empty() &&
      !state_default(*subject, subject->schema->attribute(variation.stated_default)))
    return nullptr;
  bool has_more_attributes = false;
  for (const AttributeSpec& spec : subject->schema->attributes)
    has_more_attributes |= variation.states_all_defaults && state_default(*subject, &spec);
  if (!find_all_faults(built.model).empty()) return nullptr;
  const bool tests_type = varies_type(row) && !row.op_type.empty();
  if (tests_type && !has_operand_of_type(*subject, variation.placeholders.dtype)) return nullptr;
  std::vector<Datum> expected = Interpreter(built.model).run(built.feeds);
  return std::make_unique<Trial>(Trial{
      .row = row,
      .variation = variation,
      .label = label_of(row, variation, *subject) + (has_more_attributes ? ", all defaults are stated" : ""),
      .model = std::move(built.model),
      .feeds = std::move(built.feeds),
      .expected = std::move(expected),
      .subject = subject});
}

}  // namespace

std::unique_ptr<Trial> make_trial(const Row& row, const Variation& variation, int opset, int standard_opset) {
  try {
    return varied_trial(row, variation, at_opset(row, variation.placeholders, opset, standard_opset));
  } catch (const Error&) {
    return nullptr;  // that version lacks the type, rank or attribute
  }
}

DType main_type(const Node& node) {
  const Parameter* main = &target::main_parameter(*node.schema);
  for (const Operand& operand : operands_of(node)) {
    if (operand.parameter == main) return operand.dtype();
  }
  return DType::kUnknown;
}

}  // namespace nnferry::probe
