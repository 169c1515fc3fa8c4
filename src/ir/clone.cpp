#include "ir/clone.h"

#include "base/error.h"

namespace nnferry {

Value* Cloner::copy_of(Value* original) const {
  const auto entry = copies_.find(original);
  return entry != copies_.end() ? entry->second : original;
}

std::string Cloner::name_in(Graph& into, const Value& original) const {
  return prefix_ ? into.fresh_name(*prefix_ + original.name()) : original.name();
}

Value* Cloner::copy_value(const Value& original, Value* copy) {
  copy->fact = original.fact;
  copy->declared = original.declared;
  map(&original, copy);
  return copy;
}

Value* Cloner::copy_once(Value* original, Graph& into) {
  if (copies_.contains(original)) return copy_of(original);
  return copy_value(*original, into.add_value(name_in(into, *original)));
}

Attribute Cloner::copy_attribute(const Attribute& attribute, Graph& parent) {
  Attribute copy = attribute;
  for (std::shared_ptr<Graph>& graph : copy.graphs) {
    auto graph_copy = std::make_shared<Graph>(&parent);
    copy_graph(*graph, *graph_copy);
    graph = std::move(graph_copy);
  }
  return copy;
}

void Cloner::copy_attributes(const Node& from, Node& into) {
  for (const Attribute& attribute : from.attributes()) {
    if (attribute.reference.empty() || call_ == nullptr) {
      into.add_attribute(copy_attribute(attribute, into.graph()));
      continue;
    }
    const Attribute* supplied = call_->attribute(attribute.reference);
    for (const Attribute& fallback : function_->attribute_defaults) {
      if (supplied == nullptr && fallback.name == attribute.reference) supplied = &fallback;
    }
    if (supplied == nullptr) continue;
    Cloner of_caller;
    of_caller.prefix_ = prefix_;
    Attribute bound = of_caller.copy_attribute(*supplied, into.graph());
    bound.name = attribute.name;
    into.add_attribute(std::move(bound));
  }
}

std::vector<Node*> Cloner::copy_contents(const Graph& from, Graph& into, Node* before) {
  for (Value* value : from.initializers()) {
    Value* copy = copy_once(value, into);
    if (copy == nullptr || (value->is_input() && !copy->is_input())) continue;
    if (value->initializer) into.set_initializer(copy, *value->initializer);
    if (value->sparse_initializer) into.set_initializer(copy, *value->sparse_initializer);
  }
  // All outputs come first, since the nodes may be unsorted.
  std::vector<Node*> copies;
  for (const Node& node : from.nodes()) {
    Node& copy = into.add_node(node.op_type, before);
    copy.domain = node.domain;
    copy.overload = node.overload;
    copy.name = node.name.empty() ? "" : prefix_.value_or("") + node.name;
    copy.annotations = node.annotations;
    copy.schema = node.schema;
    for (const Value* output : node.outputs()) {
      Value* added = copy.add_output(output != nullptr ? name_in(into, *output) : "");
      if (output != nullptr) copy_value(*output, added);
    }
    copies.push_back(&copy);
  }
  auto next_copy = copies.begin();
  for (const Node& node : from.nodes()) {
    Node& copy = **next_copy++;
    Values inputs;
    // Undefined values go into the outermost graph, since any subgraph may use them.
    for (Value* input : node.inputs()) {
      inputs.push_back(input != nullptr && !input->is_defined() ? copy_once(input, into.root())
                                                                : copy_of(input));
    }
    copy.set_inputs(inputs);
    copy_attributes(node, copy);
  }
  return copies;
}

void Cloner::copy_graph(const Graph& from, Graph& into) {
  into.name = from.name;
  into.annotations = from.annotations;
  if (!prefix_) into.stray_declarations = from.stray_declarations;
  for (const Port& port : from.inputs()) {
    if (Value* copy = copy_once(port.value, into)) into.add_input(copy, port.declared);
  }
  copy_contents(from, into);
  for (const Port& port : from.outputs()) {
    Value* copy = port.value->is_defined() ? copy_of(port.value) : copy_once(port.value, into.root());
    require(copy != nullptr, "a function returns an input that its caller omits");
    into.add_output(copy, port.declared);
  }
}

Model clone(const Model& model) {
  Model copy = {model.ir_version, model.opsets,        model.producer_name, model.producer_version,
                model.domain,     model.model_version, model.annotations};
  copy.origin = model.origin;
  Cloner().copy_graph(*model.graph, *copy.graph);
  for (const Function& function : model.functions) {
    Function function_copy = {function.domain,          function.name,   function.overload,
                              function.attribute_names, function.opsets, function.annotations};
    Cloner cloner;
    cloner.copy_graph(*function.body, *function_copy.body);
    for (const Attribute& attribute : function.attribute_defaults) {
      function_copy.attribute_defaults.push_back(cloner.copy_attribute(attribute, *function_copy.body));
    }
    copy.functions.push_back(std::move(function_copy));
  }
  return copy;
}

std::unique_ptr<Graph> instantiate(const Function& function, const Node& call) {
  const Graph& body = *function.body;
  require(call.inputs().size() <= body.inputs().size(), "the function takes {} inputs, not {}",
          body.inputs().size(), call.inputs().size());
  require(call.outputs().size() <= body.outputs().size(), "the function has {} outputs, not {}",
          body.outputs().size(), call.outputs().size());
  Cloner cloner(function, call);
  for (size_t position = 0; position < body.inputs().size(); ++position) {
    if (call.input(position) == nullptr) cloner.map(body.input(position), nullptr);
  }
  auto instance = std::make_unique<Graph>();
  cloner.copy_graph(body, *instance);
  return instance;
}

}  // namespace nnferry
