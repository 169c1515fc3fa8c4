#include "analysis/checker.h"

#include <algorithm>
#include <map>
#include <set>

#include "analysis/inference.h"
#include "analysis/structure.h"
#include "base/text.h"
#include "ir/function_index.h"
#include "ir/traversal.h"
#include "ops/control/merge_facts.h"
#include "ops/core/registry.h"
#include "ops/core/signature.h"

namespace nnferry {
namespace {

bool may_run(const Graph& graph) {
  return graph.parent() == nullptr || (!is_never_entered(graph) && may_run(*graph.parent()));
}

void check_declaration(const Value& value, const Type& declared, const Fact& inferred,
                       std::vector<Problem>& found) {
  Fact claimed = Fact::declared(declared);
  if (!may_run(value.graph())) claimed.shape.reset();
  if (!contradicts(claimed, inferred)) return;
  const Node* node = value.producer() != nullptr ? value.producer() : value.graph().owner();
  const Place where = node != nullptr ? node->place() : "model";
  found.push_back({where, fmt::format("{} is declared {}, but is {}", quote(value.name()),
                                      to_string(declared), inferred.text())});
}

// Forms that the standard forbids, but that nnferry runs because ONNX Runtime does.
void check_tolerated(const Node& node, std::vector<Problem>& found) {
  if (node.domain != canonical_domain(node.domain))
    found.push_back({node.place(), "its domain is " + quote(node.domain), "leave the default domain empty"});
  if (node.is("STFT") && node.input(0) != nullptr && node.input(0)->fact.rank() == 2)
    found.push_back(
        {node.place(), "input 'signal' must have rank 3, not 2", "give it a last axis of size 1"});
}

// A value may be declared twice in `value_info`, and tools differ in which entry they read.
void check_second_declarations(const Graph& graph, std::vector<Problem>& found) {
  if (graph.stray_declarations.empty()) return;
  std::map<std::string_view, const Value*> inner_values;
  for (const Node& node : graph.nodes()) {
    for (const Value* output : node.outputs()) {
      if (output != nullptr && !output->is_output()) inner_values[output->name()] = output;
    }
  }
  for (const StrayDeclaration& stray : graph.stray_declarations) {
    if (const auto entry = inner_values.find(stray.name); entry != inner_values.end())
      check_declaration(*entry->second, stray.declared.type, entry->second->fact, found);
  }
}

void check_facts(const Graph& graph, std::vector<Problem>& found) {
  check_second_declarations(graph, found);
  for (const Port& port : graph.inputs()) {
    const Value& input = *port.value;
    if (input.initializer)
      check_declaration(input, port.declared.type, Fact::of(input.initializer->tensor), found);
    if (graph.owner() != nullptr) check_declaration(input, port.declared.type, input.fact, found);
  }
  for (const Value* weight : graph.initializers()) {
    if (weight->declared) check_declaration(*weight, weight->declared->type, weight->fact, found);
  }
  for (const Node& node : graph.nodes()) {
    if (node.schema != nullptr) {
      for (std::string& violation :
           type_violations(*node.schema, facts_of(node.inputs()), facts_of(node.outputs()))) {
        found.push_back({node.place(), std::move(violation)});
      }
    }
    check_tolerated(node, found);
    for (const Value* output : node.outputs()) {
      if (output != nullptr && output->declared)
        check_declaration(*output, output->declared->type, output->fact, found);
    }
    for (const Graph* subgraph : node.subgraphs()) check_facts(*subgraph, found);
  }
  for (const Port& port : graph.outputs())
    check_declaration(*port.value, port.declared.type, port.value->fact, found);
}

}  // namespace

std::vector<std::string> unchecked_operators(const Model& model) {
  std::set<std::string> names;
  FunctionIndex functions(model);
  for_each_node(model, [&](const Node& node) {
    if (node.schema == nullptr && !canonical_domain(node.domain).empty() && functions.find(node) == nullptr) {
      names.insert(node.domain + "." + node.op_type);
    }
    if (node.schema != nullptr && find_operator(node.schema) == nullptr) names.insert(node.op_type);
  });
  return {names.begin(), names.end()};
}

CheckReport check_model(Model& model) {
  std::vector<Problem> found = structural_violations(model);
  try {
    for (Problem& problem : find_all_faults(model)) found.push_back(std::move(problem));
    check_facts(*model.graph, found);
  } catch (const Error& error) {
    found.insert(found.end(), error.problems().begin(), error.problems().end());
  }
  // Inference reports some structural faults a second time.
  std::set<std::string> seen;
  std::erase_if(found, [&](const Problem& problem) { return !seen.insert(problem.text()).second; });
  return {std::move(found), unchecked_operators(model)};
}

}  // namespace nnferry
