#include "opset/legalize/trial.h"

#include <utility>

#include "ir/clone.h"
#include "ir/traversal.h"
#include "rewrite/dead_code.h"

namespace nnferry::opset {
namespace {

Node* node_after(Node& node) {
  Graph::NodeRange rest(&node);
  return ++rest != Graph::NodeRange::end() ? &*rest : nullptr;
}

}  // namespace

std::vector<Node*> Region::nodes() const {
  std::vector<Node*> found;
  for (Node& node : after != nullptr ? Graph::NodeRange(node_after(*after)) : graph->nodes()) {
    if (&node == before) break;
    found.push_back(&node);
  }
  return found;
}

void Region::erase_unused() const {
  Values outputs;
  for (const Node* node : nodes())
    outputs.insert(outputs.end(), node->outputs().begin(), node->outputs().end());
  erase_if_unused(std::move(outputs), {});
}

Trial::Trial(Node& original)
    : original_(original), region_{&original.graph(), &original, node_after(original)} {
  Graph& graph = original.graph();
  copy_ = &graph.add_node(original.op_type, region_.before);
  copy_->domain = original.domain;
  copy_->name = original.name;
  copy_->annotations = original.annotations;
  copy_->schema = original.schema;
  copy_->set_inputs({original.inputs().begin(), original.inputs().end()});
  for (const Attribute& attribute : original.attributes())
    copy_->add_attribute(Cloner().copy_attribute(attribute, graph));

  for (Value* output : original.outputs()) {
    Value* twin = copy_->add_output(output != nullptr ? output->name() : "");
    if (output == nullptr) continue;
    twin->fact = output->fact;
    twin->declared = output->declared;
    Users& users = users_.emplace_back(Users{output, {output->uses().begin(), output->uses().end()}});
    if (output->is_output()) find_outputs(graph, users);
    output->replace_uses_with(twin);
  }
}

void Trial::find_outputs(Graph& graph, Users& users) {
  for (size_t position = 0; position < graph.outputs().size(); ++position) {
    if (graph.output(position) == users.value) users.outputs.push_back({&graph, position});
  }
  for (const Node& node : graph.nodes()) {
    for (Graph* subgraph : node.subgraphs()) find_outputs(*subgraph, users);
  }
}

void Trial::accept() {
  accepted_ = true;
  Values maybe_unused = dependencies_of(original_);
  original_.graph().erase(original_);
  erase_if_unused(std::move(maybe_unused), {});
}

Trial::~Trial() {
  if (accepted_) return;
  Values maybe_unused;
  for (const Users& users : users_) {
    for (const Use& use : users.uses) {
      maybe_unused.push_back(use.node->input(use.position));
      use.node->set_input(use.position, users.value);
    }
    for (const GraphOutput& output : users.outputs) {
      maybe_unused.push_back(output.graph->output(output.position));
      output.graph->set_output(output.position, users.value);
    }
  }
  region_.erase_unused();
  erase_if_unused(std::move(maybe_unused), {});
}

}  // namespace nnferry::opset
