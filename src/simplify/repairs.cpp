#include "simplify/repairs.h"

#include <algorithm>
#include <map>
#include <set>

#include "analysis/data_rules.h"
#include "analysis/inference.h"
#include "base/text.h"
#include "ir/traversal.h"
#include "ops/control/merge_facts.h"
#include "rewrite/builder.h"
#include "rewrite/dead_code.h"
#include "simplify/interface.h"
#include "simplify/queries.h"

namespace nnferry::simplify {
namespace {

std::vector<Graph*> graphs_of(const Model& model) {
  std::vector<Graph*> graphs = {model.graph.get()};
  for_each_node(model, [&](const Node& node) {
    for (Graph* subgraph : node.subgraphs()) graphs.push_back(subgraph);
  });
  return graphs;
}

bool put_nodes_in_order(Model& model) {
  const auto stored_order = [&] {
    std::vector<const Node*> nodes;
    for_each_node(model, [&](const Node& node) { nodes.push_back(&node); });
    return nodes;
  };
  const std::vector<const Node*> before = stored_order();
  sort_nodes(*model.graph);
  for (const Function& function : model.functions) sort_nodes(*function.body);
  return stored_order() != before;
}

bool name_graphs(Model& model) {
  bool changed = false;
  for (Graph* graph : graphs_of(model)) {
    if (!graph->name.empty()) continue;
    graph->name = graph->parent() == nullptr ? "main" : "body";
    changed = true;
  }
  return changed;
}

bool empty_default_domain(Model& model) {
  bool changed = false;
  for_each_node(model, [&](Node& node) {
    if (node.domain == canonical_domain(node.domain)) return;
    node.domain.clear();
    changed = true;
  });
  return changed;
}

// The last entry stays, as in ONNX Runtime.
bool drop_repeated_metadata(Model& model) {
  auto& metadata = model.annotations.metadata;
  std::map<std::string, int> remaining;
  for (const auto& entry : metadata) ++remaining[entry.first];
  return std::erase_if(metadata, [&](const auto& entry) { return --remaining[entry.first] > 0; }) > 0;
}

// Nodes read one weight of each name.
bool drop_repeated_weights(Model& model) {
  bool changed = false;
  for (const Graph* graph : graphs_of(model)) {
    std::map<std::string, int> remaining;
    for (const Value* weight : graph->initializers()) ++remaining[weight->name()];
    for (Value* weight : graph->initializers()) {
      if (weight->is_used() || weight->is_input() || remaining[weight->name()] == 1) continue;
      --remaining[weight->name()];
      erase_if_unused({weight}, {});
      changed = true;
    }
  }
  return changed;
}

bool list_weights_as_inputs(Model& model) {
  const std::pair before(model.ir_version, model.graph->inputs().size());
  add_weights_to_inputs_if_required(model);
  return before != std::pair(model.ir_version, model.graph->inputs().size());
}

// Quantizers add 4-bit and 8-bit weights and leave the version as it was.
bool raise_ir_version(Model& model) {
  constexpr int64_t kFirstWithOpsets = 3;
  int64_t version = model.opsets.empty() ? model.ir_version : std::max(model.ir_version, kFirstWithOpsets);
  const auto admit = [&](const auto& type) {
    while (version < newest_ir_version() && !version_violation(type, version).empty()) ++version;
  };
  const auto admit_value = [&](const Value* value) {
    if (value != nullptr && value->declared) admit(value->declared->type);
    if (value != nullptr && value->initializer) admit(value->initializer->tensor.dtype());
  };
  for (const Graph* graph : graphs_of(model)) {
    std::ranges::for_each(graph->initializers(), admit_value);
    for (const Port& port : graph->inputs()) admit(port.declared.type);
    for (const Port& port : graph->outputs()) admit(port.declared.type);
  }
  for_each_node(model, [&](const Node& node) {
    std::ranges::for_each(node.outputs(), admit_value);
    for (const Attribute& attribute : node.attributes()) {
      for (const StoredTensor& stored : attribute.tensors) admit(stored.tensor.dtype());
    }
  });
  if (version == model.ir_version) return false;
  // Later versions would let callers override the weights.
  if (!model.inputs_override_initializers() && version > kFirstWithOpsets) remove_weights_from_inputs(model);
  model.ir_version = version;
  return true;
}

bool declare_outputs(Model& model) {
  bool changed = false;
  for (size_t position = 0; position < model.graph->outputs().size(); ++position) {
    Type& type = model.graph->output_declaration(position).type;
    const Fact& fact = model.graph->output(position)->fact;
    const bool is_incomplete = type.kind == Kind::kUnknown ||
                               (type.kind == Kind::kTensor && (type.dtype == DType::kUnknown || !type.shape));
    if (!is_incomplete || fact.dtype == DType::kUnknown || (fact.kind == Kind::kTensor && !fact.shape))
      continue;
    type = fact.type();
    changed = true;
  }
  return changed;
}

bool renew_stale_shapes(Model& model) {
  const auto has_strays = [](const Graph* graph) { return !graph->stray_declarations.empty(); };
  bool changed = std::ranges::any_of(graphs_of(model), has_strays);
  changed |= fix_declarations(*model.graph) > 0;
  for (Graph* graph : graphs_of(model)) {
    if (graph->owner() == nullptr || &graph->root() != model.graph.get()) continue;
    // ONNX Runtime gives a loop's counter and condition the rank that they declare.
    const size_t first = graph->owner()->is("Loop") ? 2 : 0;
    for (size_t position = first; position < graph->inputs().size(); ++position) {
      Type& type = graph->input_declaration(position).type;
      if (!type.shape || !contradicts(Fact::declared(type), graph->input(position)->fact)) continue;
      type.shape.reset();
      changed = true;
    }
  }
  return changed;
}

struct FormRepair {
  bool (*apply)(Model&);  // returns whether it changed anything
  const char* note;
};

constexpr FormRepair kRepairsOfStructure[] = {
    {put_nodes_in_order, "the nodes are now in order of dependency, as the standard asks"},
    {name_graphs, "named the graphs that had no name"},
    {empty_default_domain, "wrote the domain 'ai.onnx' of nodes as the empty one"},
    {fix_imports, "repaired doubled or absent opset imports"},
    {drop_repeated_metadata, "kept the last of the metadata entries that have the same key"},
    {drop_repeated_weights, "removed the unused copies of weights that have the same name"},
    {raise_ir_version, "raised the IR version to one that has the model's types and opset imports"},
};

constexpr FormRepair kRepairsByFacts[] = {
    {list_weights_as_inputs, "listed the weights among the inputs, as IR version 3 asks"},
    {renew_stale_shapes, kRenewedShapesNote},
    {declare_outputs, "declared the type and shape of outputs that had none"},
};

}  // namespace

std::vector<std::string> repair_form(Model& model) {
  std::vector<std::string> notes;
  for (const FormRepair& repair : kRepairsOfStructure) {
    if (repair.apply(model)) notes.emplace_back(repair.note);
  }
  update_facts(model);
  for (const FormRepair& repair : kRepairsByFacts) {
    if (repair.apply(model)) notes.emplace_back(repair.note);
  }
  return notes;
}

bool lacks_signal_axis(const Node& node) {
  return node.is("STFT") && node.input(0) != nullptr && node.input(0)->fact.rank() == 2;
}

void add_signal_axis(const Model& model, Node& node) {
  Builder builder(model, node.graph(), opset_of(model), &node);
  builder.set_scope(node.input(0)->name());
  node.set_input(0, builder.op("Unsqueeze", {node.input(0), builder.ints({2})}));
}

}  // namespace nnferry::simplify
