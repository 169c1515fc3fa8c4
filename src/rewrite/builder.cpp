#include "rewrite/builder.h"

#include <algorithm>
#include <optional>
#include "analysis/inference.h"
#include "base/options.h"
#include "base/text.h"
#include "ir/clone.h"

namespace nnferry {
namespace {

constexpr int64_t kMaxSharedElements = 8;

// Advice for the case that the value's rank was lost in an unknown operator.
std::optional<std::string> declaration_advice(const Value* value) {
  const auto lacks_rank = [](const Value* input) { return input != nullptr && !input->fact.shape; };
  while (const Node* producer = value->producer()) {
    if (producer->schema == nullptr) {
      return fmt::format(
          "declare the type and shape of {}, which the unknown operator {} gives, in value_info",
          quote(value->name()), quote(producer->op_type));
    }
    const auto inputs = producer->inputs();
    const auto cause = std::ranges::find_if(inputs, lacks_rank);
    if (cause == inputs.end()) break;
    value = *cause;
  }
  return std::nullopt;
}

}  // namespace

std::string Builder::fresh_name(const std::string& what) {
  return graph_.fresh_name(scope_.empty() ? what : scope_ + "/" + what);
}

bool Builder::is_in_function() const { return &graph_.root() != model_.graph.get(); }

Value* Builder::op(const std::string& op_type, const Values& inputs, Attributes attributes) {
  return op_with_outputs(1, op_type, inputs, std::move(attributes)).front();
}

Values Builder::op_with_outputs(size_t count, const std::string& op_type, const Values& inputs,
                                Attributes attributes) {
  return add(opset_, count, op_type, inputs, std::move(attributes));
}

Value* Builder::op_at(int opset, const std::string& op_type, const Values& inputs, Attributes attributes) {
  return add(opset, 1, op_type, inputs, std::move(attributes)).front();
}

Values Builder::add(int opset, size_t count, const std::string& op_type, const Values& inputs,
                    Attributes attributes) {
  const Schema* schema = find_schema("", op_type, opset);
  if (schema == nullptr || schema->status == Status::kForeign)
    unsupported("opset {} has no operator {}", opset, op_type);
  Node& node = place(*schema, inputs, std::move(attributes));
  for (size_t position = 0; position < count; ++position) {
    node.add_output(position == 0 ? node.name : graph_.fresh_name(node.name));
  }
  infer_placed(node);
  return {node.outputs().begin(), node.outputs().end()};
}

Node& Builder::place(const Schema& schema, const Values& inputs, Attributes attributes) {
  Node& node = graph_.add_node(schema.name, before_);
  made_nodes_.push_back(&node);
  node.schema = &schema;
  node.name = fresh_name(schema.name);

  Values present = inputs;
  while (!present.empty() && present.back() == nullptr) present.pop_back();
  node.set_inputs(present);
  for (Attribute& attribute : attributes) node.set_attribute(std::move(attribute));
  return node;
}

void Builder::infer_placed(Node& node) {
  try {
    infer_facts(model_, node);
  } catch (const Error& error) {
    // The caller knows which node of the user's model this one stands for.
    std::vector<Problem> problems = error.problems();
    for (Problem& problem : problems) problem.where = {};
    graph_.erase(node);
    throw Error(error.kind(), std::move(problems));
  }
}

Values Builder::inline_graph(const Graph& body, const Values& inputs) {
  Cloner cloner;
  cloner.rename_with(scope_.empty() ? "" : scope_ + "/");
  for (size_t position = 0; position < inputs.size(); ++position)
    cloner.map(body.input(position), inputs[position]);
  for (Node* copy : cloner.copy_contents(body, graph_, before_)) made_nodes_.push_back(copy);
  for (Value* weight : body.initializers()) {
    if (!weight->is_input()) made_initializers_.push_back(cloner.copy_of(weight));
  }
  Values outputs;
  for (const Port& port : body.outputs()) outputs.push_back(cloner.copy_of(port.value));
  return outputs;
}

Value* Builder::input(const std::string& name, const Fact& fact) {
  Value* value = graph_.add_value(graph_.fresh_name(name));
  value->fact = fact;
  graph_.add_input(value, {fact.type()});
  return value;
}

void Builder::output(Value* value) {
  // Runtimes want each output of a graph to come from a node of that graph, and only once.
  if (value->producer() == nullptr || &value->graph() != &graph_ || value->is_output()) {
    value = op("Identity", {value});
  }
  graph_.add_output(value, {value->fact.type()});
}

Value* Builder::constant(const Tensor& tensor, const std::string& name) {
  const bool shared = name.empty() && tensor.size() <= kMaxSharedElements && tensor.dtype() != DType::kString;
  const std::string key = shared ? tensor.type_text() + std::string(tensor.raw()) : "";
  if (const auto entry = small_constants_.find(key); entry != small_constants_.end()) {
    if (entry->second->is_defined()) return entry->second;
  }
  Value* value = nullptr;
  if (is_in_function()) {
    value = op("Constant", {}, {{"value", tensor}});
  } else {
    value = graph_.add_value(name.empty() ? fresh_name("constant") : graph_.fresh_name(name));
    graph_.set_initializer(value, StoredTensor{tensor});
    value->fact = Fact::of(tensor);
    made_initializers_.push_back(value);
  }
  if (shared) small_constants_[key] = value;
  return value;
}

std::shared_ptr<Graph> Builder::subgraph(const std::string& name,
                                         const std::function<Values(Builder&)>& build) {
  auto body = std::make_shared<Graph>(&graph_);
  body->name = fresh_name(name);
  Builder inner(model_, *body, opset_);
  inner.set_scope(body->name);
  for (Value* result : build(inner)) inner.output(result);
  return body;
}

DType Builder::dtype(const Value* value) {
  if (value->fact.dtype == DType::kUnknown)
    unsupported("the element type of {} is not known; {}", quote(value->name()),
                declaration_advice(value).value_or("declare it in value_info"));
  return value->fact.dtype;
}

const Shape& Builder::shape(const Value* value) {
  if (!value->fact.shape) {
    unsupported("the rank of {} is not known; {}", quote(value->name()),
                declaration_advice(value).value_or("give the inputs' shapes with " + spell(Option::kShape)));
  }
  return *value->fact.shape;
}

}  // namespace nnferry
