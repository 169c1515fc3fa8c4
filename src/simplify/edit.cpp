#include "simplify/edit.h"

#include "base/error.h"
#include "ir/traversal.h"
#include "simplify/queries.h"
#include "target/catalog.h"
#include "target/legality.h"

namespace nnferry::simplify {

Edit::Edit(const Model& model, Node& node, const Options& options)
    : Patch(model, node, opset_of(model)), options_(options) {}

std::vector<Node*> Edit::replace_with(Values replacements) {
  // The nodes of an inlined branch were in the model before.
  if (node().is("If")) return Patch::replace_with(std::move(replacements));
  for (const Node* made : added_nodes()) {
    if (options_.excluded.contains(made->op_type)) unsupported("{} is excluded", made->op_type);
    const target::Profile* profile = options_.profile.get();
    if (profile != nullptr && !target::is_legal(*profile, *made) && target::is_legal(*profile, node()))
      unsupported("this {} is not legal for the target", made->op_type);
  }
  return Patch::replace_with(std::move(replacements));
}

bool Edit::opset_has(std::string_view op_type) const {
  const Schema* schema = find_schema("", op_type, opset());
  return schema != nullptr && schema->status == Status::kStandard && !options_.excluded.contains(op_type);
}

bool Edit::runtime_has(std::string_view op_type, DType dtype) const {
  const target::Profile& profile = options_.profile ? *options_.profile : target::default_profile();
  return opset_has(op_type) && target::has_operator(profile, *find_schema("", op_type, opset()), dtype);
}

Value* Edit::op_with_operands(const std::string& op_type, Value* data, const Named& operands,
                              Attributes attributes) {
  if (!opset_has(op_type)) unsupported("opset {} has no operator {}", opset(), op_type);
  const Schema& schema = *find_schema("", op_type, opset());
  Values inputs(schema.inputs.size());
  inputs.front() = data;
  for (const auto& [name, value] : operands) {
    if (const std::optional<int> position = schema.input_position(name)) {
      inputs[*position] = constant(value);
    } else if (is_float(value.dtype())) {
      attributes.emplace_back(name, value.item<double>());
    } else {
      attributes.emplace_back(name, value.ints());
    }
  }
  return op(op_type, inputs, std::move(attributes));
}

const Node* producer_of(const Value* value, std::string_view op_type) {
  const Node* node = value != nullptr ? value->producer() : nullptr;
  return node != nullptr && node->is(op_type) ? node : nullptr;
}

const Node* sole_producer_of(const Value* value, std::string_view op_type) {
  const Node* node = producer_of(value, op_type);
  return node != nullptr && sole_user(*value) != nullptr ? node : nullptr;
}

}  // namespace nnferry::simplify
