#include "simplify/interface.h"

#include <algorithm>
#include <utility>

#include "ir/traversal.h"
#include "symbolic/same_name_symbols.h"

namespace nnferry::simplify {
namespace {

constexpr int kFirstIrVersionWithUnlistedWeights = 4;

bool has_weights_in_subgraphs(const Graph& graph) {
  bool found = false;
  for_each_node(graph, [&](const Node& node) {
    for (const Graph* subgraph : node.subgraphs())
      found |= !std::ranges::all_of(subgraph->initializers(), &Value::is_input);
  });
  return found;
}

bool is_stale(const Type& type, const Fact& fact) {
  const Fact declared = Fact::declared(type);
  if (declared.kind != Kind::kTensor || fact.kind != Kind::kTensor || fact.dtype == DType::kUnknown)
    return false;
  if (declared.dtype != fact.dtype) return true;
  if (!declared.shape || !fact.shape) return false;
  return !std::ranges::equal(*declared.shape, *fact.shape, [](const Dim& stated, const Dim& shown) {
    if (!stated.is_constant()) return true;
    // The declarations may use symbolic names that inference does not know.
    const Dim as_named = assuming_names_equal(shown);
    return as_named.has_unknown() || stated == as_named;
  });
}

}  // namespace

int64_t remove_weights_from_inputs(Model& model, const std::set<std::string>& kept) {
  Graph& graph = *model.graph;
  int64_t count = 0;
  for (size_t position = graph.inputs().size(); position-- > 0;) {
    const Value& input = *graph.input(position);
    if (!input.has_initializer() || kept.contains(input.name())) continue;
    graph.remove_input(position);
    ++count;
  }
  return count;
}

void add_weights_to_inputs_if_required(Model& model) {
  if (model.inputs_override_initializers()) return;
  if (has_weights_in_subgraphs(*model.graph)) {
    model.ir_version = kFirstIrVersionWithUnlistedWeights;
    return;
  }
  for (Value* weight : model.graph->initializers()) {
    if (!weight->is_input()) model.graph->add_input(weight, {weight->fact.type()});
  }
}

int64_t fix_declarations(Graph& graph) {
  int64_t count = 0;
  graph.stray_declarations.clear();
  Values values = graph.initializers();
  for (const Port& port : graph.inputs()) values.push_back(port.value);
  for (const Node& node : graph.nodes()) {
    values.insert(values.end(), node.outputs().begin(), node.outputs().end());
    for (Graph* subgraph : node.subgraphs()) count += fix_declarations(*subgraph);
  }
  for (Value* value : values) {
    if (value == nullptr || !value->declared || !is_stale(value->declared->type, value->fact)) continue;
    Declaration renewed = *value->declared;
    renewed.type = value->fact.type();
    const bool is_annotated = !renewed.annotations.doc.empty() || !renewed.annotations.metadata.empty();
    value->declared = is_annotated ? std::make_shared<const Declaration>(std::move(renewed)) : nullptr;
    ++count;
  }
  for (size_t position = 0; position < graph.outputs().size(); ++position) {
    Type& type = graph.output_declaration(position).type;
    const Fact& fact = graph.output(position)->fact;
    if (!fact.shape || !is_stale(type, fact)) continue;
    type = fact.type();
    ++count;
  }
  return count;
}

bool fix_imports(Model& model) {
  OpsetImports distinct;
  for (OpsetImport entry : model.opsets) {
    if (imported_opset(distinct, entry.domain)) continue;
    entry.version = *imported_opset(model.opsets, entry.domain);
    distinct.push_back(std::move(entry));
  }
  bool changed = distinct.size() < model.opsets.size();
  for_each_node(*model.graph, [&](const Node& node) {
    if (node.schema == nullptr || imported_opset(distinct, node.domain)) return;
    set_opset(distinct, node.domain, newest_opset(node.domain));
    changed = true;
  });
  model.opsets = std::move(distinct);
  return changed;
}

}  // namespace nnferry::simplify
