// Removes an Identity that only names a graph output, and optional outputs that nothing uses.
#include <set>
#include <string>

#include "ops/traits/query.h"
#include "simplify/pass.h"
#include "simplify/queries.h"

namespace nnferry::simplify {
namespace {

void add_names_in_subgraphs(const Graph& graph, std::set<std::string>& names) {
  for (const Node& owner : graph.nodes()) {
    for (const Graph* subgraph : owner.subgraphs()) {
      for (const Port& port : subgraph->inputs()) names.insert(port.value->name());
      for (const Value* weight : subgraph->initializers()) names.insert(weight->name());
      for (const Node& node : subgraph->nodes()) {
        for (const Value* output : node.outputs()) {
          if (output != nullptr) names.insert(output->name());
        }
      }
      add_names_in_subgraphs(*subgraph, names);
    }
  }
}

bool name_source_instead(Node& identity, const std::set<std::string>& inner_names) {
  Value* source = identity.input(0);
  Value* output = identity.output();
  if (output == nullptr || !output->is_output() || source->is_output()) return false;
  if (source->producer() == nullptr || &source->graph() != &identity.graph()) return false;
  // Defined earlier, the name would clash with that of a subgraph in between.
  if (inner_names.contains(output->name())) return false;
  output->replace_uses_with(source);
  source->rename(output->name());
  source->declared = output->declared;
  identity.graph().erase(identity);
  return true;
}

bool drop_unused_outputs(Node& node) {
  if (!has_class(node, OpClass::kIndependentOutputs)) return false;
  size_t count = node.outputs().size();
  while (count > 1 && (node.output(count - 1) == nullptr || !node.output(count - 1)->is_used())) --count;
  if (count == node.outputs().size() || node.output(count - 1) == nullptr) return false;
  node.keep_outputs(count);
  return true;
}

bool tidy_outputs(const Model& model, Graph& graph, const Options& /*options*/) {
  if (may_refer_by_name(model)) return false;
  std::set<std::string> inner_names;
  add_names_in_subgraphs(graph, inner_names);
  bool changed = false;
  for (Node& node : graph.nodes())
    changed |= node.is("Identity") ? name_source_instead(node, inner_names) : drop_unused_outputs(node);
  return changed;
}

}  // namespace

Pass outputs_pass() {
  return {.name = "outputs",
          .summary = "Removes an Identity before an output, and unused optional outputs",
          .whole_graph = tidy_outputs};
}

}  // namespace nnferry::simplify
