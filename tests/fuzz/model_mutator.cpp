// For the targets that need a model: changes to its structure, since few changes of bytes get past the
// reader.

#include <algorithm>
#include <memory>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "api/io/model_file.h"
#include "base/error.h"
#include "formats/onnx/onnx_binary.h"
#include "harness.h"
#include "ir/clone.h"
#include "ir/traversal.h"
#include "layers.h"
#include "value_changes.h"

namespace nnferry::fuzzing {
namespace {

// A change that does not apply to the model fails, and another is tried.
template <class Item>
Item one_of(const std::vector<Item>& items, Dice& dice) {
  require(!items.empty(), "there is nothing to choose from");
  return dice.among(items);
}

Node& some_node(const Model& model, Dice& dice) {
  std::vector<Node*> nodes;
  for_each_node(model, [&](Node& node) { nodes.push_back(&node); });
  return *one_of(nodes, dice);
}

// Those that are defined before `end`, or anywhere.
Values values_of(const Graph& graph, const Node* end = nullptr) {
  Values values = graph.initializers();
  for (const Port& port : graph.inputs()) values.push_back(port.value);
  for (const Node& node : graph.nodes()) {
    if (&node == end) break;
    values.insert(values.end(), node.outputs().begin(), node.outputs().end());
  }
  std::erase(values, nullptr);
  return values;
}

Type type_of(const Tensor& tensor) { return Fact::tensor(tensor.dtype(), shape_of(tensor.shape())).type(); }

void set_tensor(Value* value, const Tensor& tensor) {
  Graph& graph = value->graph();
  value->initializer = std::make_shared<StoredTensor>(StoredTensor{tensor});
  for (size_t position = 0; position < graph.inputs().size(); ++position) {
    if (graph.input(position) == value) graph.input_declaration(position).type = type_of(tensor);
  }
}

Value* new_constant(Graph& graph, const Parameter* parameter, Dice& dice) {
  DType dtype = parameter != nullptr ? parameter->types.only_element() : DType::kUnknown;
  if (dtype == DType::kUnknown) dtype = dice.one_in(2) ? DType::kFloat : some_dtype(dice);
  Value* value = graph.add_value(graph.fresh_name("c"));
  graph.set_initializer(value, StoredTensor{some_tensor(dtype, dice)});
  return value;
}

const Schema& some_schema(Model& model, Dice& dice) {
  const std::span<const Schema> schemas = all_schemas();
  const Schema& any = dice.among(schemas);
  if (!imported_opset(model.opsets, any.domain)) set_opset(model.opsets, any.domain, any.version);
  const Schema* in_force = find_schema(any.domain, any.name, *imported_opset(model.opsets, any.domain));
  require(in_force != nullptr, "the opset lacks the operator");
  return *in_force;
}

// Gives the node that operator, and whatever it requires. What the node has already stays if it fits.
void become(Node& node, const Schema& schema, Dice& dice) {
  node.op_type = schema.name;
  node.domain = schema.domain;
  for (const Attribute& attribute : Attributes(node.attributes())) {
    if (schema.attribute(attribute.name) == nullptr) node.remove_attribute(attribute.name);
  }
  for (const AttributeSpec& spec : schema.attributes) {
    if (spec.required && node.attribute(spec.name) == nullptr) node.add_attribute(some_attribute(spec, dice));
  }
  Values inputs;
  for (const Parameter& parameter : schema.inputs) {
    Value* input = node.input(inputs.size());
    if (input == nullptr && parameter.optional) break;
    inputs.push_back(input != nullptr ? input : new_constant(node.graph(), &parameter, dice));
  }
  node.set_inputs(inputs);
}

void change_attribute(Model& model, Dice& dice) {
  Node& node = some_node(model, dice);
  Attribute attribute = one_of(node.attributes(), dice);
  if (dice.one_in(10)) return node.remove_attribute(attribute.name);
  require(attribute.graphs.empty(), "a subgraph changes through its nodes");
  change(attribute, dice);
  node.set_attribute(std::move(attribute));
}

void add_attribute(Model& model, Dice& dice) {
  Node& node = some_node(model, dice);
  require(node.schema != nullptr, "the operator is unknown");
  node.set_attribute(some_attribute(one_of(node.schema->attributes, dice), dice));
}

void change_constant(Model& model, Dice& dice) {
  Value* value = one_of(model.graph->initializers(), dice);
  Tensor tensor = value->initial_tensor();
  change(tensor, dice);
  set_tensor(value, tensor);
}

void change_declaration(Model& model, Dice& dice) {
  Graph& graph = some_node(model, dice).graph();
  require(!graph.inputs().empty() && !graph.outputs().empty(), "the graph lacks ports");
  if (dice.one_in(6))
    return change(graph.output_declaration(dice.below(std::ssize(graph.outputs()))).type, dice);
  const int64_t position = dice.below(std::ssize(graph.inputs()));
  if (dice.one_in(2)) graph.input(position)->initializer.reset();
  change(graph.input_declaration(position).type, dice);
}

// One size, or one element type, changes wherever it occurs, so that operands still fit each other.
void change_everywhere(Model& model, Dice& dice) {
  Graph& graph = *model.graph;
  const bool retypes = dice.one_in(4);
  const DType new_dtype = retypes ? some_dtype(dice) : DType::kFloat;
  const int64_t old_size = retypes ? -1 : 1 + dice.below(dice.one_in(4) ? 16 : 4);
  const int64_t new_size = dice.one_in(3) ? 0 : some_size(dice);
  for (size_t position = 0; position < graph.inputs().size(); ++position) {
    Type& type = graph.input_declaration(position).type;
    if (type.dtype == DType::kFloat) type.dtype = new_dtype;
    if (!type.shape) continue;
    for (DeclaredDim& dim : *type.shape) {
      if (dim.size == old_size) dim.size = new_size;
    }
  }
  for (Value* value : graph.initializers()) {
    const Tensor tensor = value->initial_tensor();
    Ints shape = tensor.shape();
    std::ranges::replace(shape, old_size, new_size);
    set_tensor(value, refilled(tensor.dtype() == DType::kFloat ? tensor.cast(new_dtype) : tensor, shape));
  }
  for (size_t position = 0; position < graph.outputs().size(); ++position)
    graph.output_declaration(position) = {};
}

// A constant becomes an input with a default, and the other way round.
void toggle_input(Model& model, Dice& dice) {
  Graph& graph = *model.graph;
  Value* value = one_of(graph.initializers(), dice);
  for (size_t position = 0; position < graph.inputs().size(); ++position) {
    if (graph.input(position) == value) return graph.remove_input(position);
  }
  graph.add_input(value, {type_of(value->initial_tensor())});
}

void rewire(Model& model, Dice& dice) {
  Node& node = some_node(model, dice);
  const int64_t position = dice.below(std::ssize(node.inputs()) + 1);
  Graph& graph = node.graph();
  if (dice.one_in(8)) return node.set_input(position, nullptr);
  if (dice.one_in(2))
    return node.set_input(position,
                          new_constant(graph, node.schema ? node.schema->input(position) : nullptr, dice));
  const Graph& scope = graph.parent() != nullptr && dice.one_in(3) ? *graph.parent() : graph;
  node.set_input(position, one_of(values_of(scope, dice.one_in(10) ? nullptr : &node), dice));
}

void change_outputs(Model& model, Dice& dice) {
  Node& node = some_node(model, dice);
  Graph& graph = node.graph();
  if (dice.one_in(3)) return graph.add_output(node.add_output(graph.fresh_name("extra")));
  if (dice.one_in(2) || graph.outputs().empty()) return graph.add_output(one_of(values_of(graph), dice));
  graph.remove_output(dice.below(std::ssize(graph.outputs())));
}

void change_operator(Model& model, Dice& dice) {
  become(some_node(model, dice), some_schema(model, dice), dice);
}

void append_node(Model& model, Dice& dice) {
  Graph& graph = some_node(model, dice).graph();
  require(!graph.outputs().empty(), "the graph has no outputs");
  const Schema& schema = some_schema(model, dice);
  Node& node = graph.add_node(schema.name);
  node.set_input(0, graph.output(0));
  if (dice.one_in(2)) node.set_input(1, one_of(values_of(graph), dice));
  become(node, schema, dice);
  graph.set_output(0, node.add_output(graph.fresh_name("appended")));
  graph.output_declaration(0) = {};
}

void change_opset(Model& model, Dice& dice) {
  set_opset(model.opsets, "", dice.one_in(20) ? dice.integer() : 1 + dice.below(newest_opset()));
  if (dice.one_in(10)) model.ir_version = dice.integer();
}

// With as many outputs as `like` has.
std::shared_ptr<Graph> branch_of(const Node& like, const std::string& op_type, const Values& inputs) {
  auto branch = std::make_shared<Graph>(&like.graph());
  Node& node = branch->add_node(op_type);
  node.set_inputs(inputs);
  for (size_t position = 0; position < like.outputs().size(); ++position) {
    const bool is_new = position == 0 || op_type == like.op_type;
    branch->add_output(is_new ? node.add_output(branch->fresh_name("hidden")) : node.output());
  }
  return branch;
}

// A branch may fail as long as the other does not, so the rewrites meet nodes there that inference rejects.
void hide_in_branch(Model& model, Dice& dice) {
  Node& node = some_node(model, dice);
  require(node.input(0) != nullptr && node.subgraphs().empty(), "the node has no input, or has subgraphs");
  const auto hiding = branch_of(node, node.op_type, Values(node.inputs().begin(), node.inputs().end()));
  Node& hidden = *hiding->nodes().begin();
  hidden.domain = node.domain;
  for (const Attribute& attribute : Attributes(node.attributes())) {
    hidden.add_attribute(attribute);
    node.remove_attribute(attribute.name);
  }
  node.add_attribute({"then_branch", hiding});
  node.add_attribute({"else_branch", branch_of(node, "Identity", {node.input(0)})});

  Value* condition = model.graph->add_value(model.graph->fresh_name("condition"));
  model.graph->set_initializer(condition, StoredTensor{Tensor::zeros(DType::kBool, {})});
  if (dice.one_in(2)) model.graph->add_input(condition, {type_of(condition->initial_tensor())});
  node.op_type = "If";
  node.domain = "";
  node.set_inputs({condition});
}

// Several at once, since one that reaches no new code is not kept.
void append_layers(Model& model, Dice& dice) {
  bool has_grown = false;
  for (int64_t tries = 1 + dice.below(8); tries > 0; --tries)
    has_grown |= attempt([&] { append_layer(model, dice); });
  require(has_grown, "no layer fits");
}

// The targets take their options from it.
void change_options(Model& model, Dice& dice) { model.model_version = dice.below(1000); }

constexpr void (*kChanges[])(Model&, Dice&) = {change_attribute,   change_attribute,
                                               change_attribute,   add_attribute,
                                               add_attribute,      change_constant,
                                               change_constant,    change_constant,
                                               change_declaration, change_declaration,
                                               change_everywhere,  change_everywhere,
                                               toggle_input,       rewire,
                                               change_outputs,     change_operator,
                                               append_node,        hide_in_branch,
                                               change_opset,       append_layers,
                                               append_layers,      append_layers,
                                               append_layers,      change_options,
                                               change_options};

}  // namespace

std::string mutate(const Bytes& input, Dice& dice) {
  if (dice.one_in(30)) return {};
  Model model = load_model({.contents = input}).model;
  for (int tries = 0; tries < 8; ++tries) {
    if (attempt([&] { dice.among(kChanges)(model, dice); })) break;
  }
  return encode_onnx(model);
}

// The other model goes on from one of this model's values.
std::string cross(const Bytes& input, const Bytes& other, Dice& dice) {
  if (!dice.one_in(4)) return mutate(input, dice);
  const Model model = load_model({.contents = input}).model;
  const Model tail = load_model({.contents = other}).model;
  Graph& graph = *model.graph;
  const Values values = values_of(graph);
  Cloner cloner;
  cloner.rename_with("s");
  for (const Port& port : tail.graph->inputs()) {
    if (port.value->has_initializer() && port.value != tail.graph->input(0)) continue;
    cloner.map(port.value, dice.one_in(2) && !values.empty() ? values.back() : one_of(values, dice));
  }
  cloner.copy_contents(*tail.graph, graph);
  for (const Port& port : tail.graph->outputs()) {
    if (port.value->is_defined()) graph.add_output(cloner.copy_of(port.value));
  }
  return encode_onnx(model);
}

}  // namespace nnferry::fuzzing
