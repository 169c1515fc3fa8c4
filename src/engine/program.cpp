#include "engine/program.h"

#include <algorithm>
#include <unordered_set>

#include "ir/traversal.h"
#include "ops/registry.h"

namespace nnferry::engine {
namespace {

// Subgraphs and functions may hold random operators, so they run every time.
bool is_constant(const Node& node, const Constants& constants) {
  const Operator* op = find_operator(node.schema);
  if (!op || op->traits.random || !node.subgraphs().empty()) return false;
  return std::ranges::all_of(node.inputs(),
                             [&](const Value* input) { return !input || constants.find(input); });
}

// False if the node fails. It then stays in the program, to fail in its turn.
bool evaluate_once(const Node& node, const Interpreter& interpreter, Constants& constants) {
  try {
    std::vector<Datum> results =
        interpreter.run_node(node, [&](const Value* input) { return *constants.find(input); });
    for (size_t position = 0; position < results.size(); ++position) {
      if (const Value* output = node.output(position)) constants.set(output, std::move(results[position]));
    }
    return true;
  } catch (const Error&) {
    return false;
  }
}

std::vector<Operation> choose_operations(const std::vector<const Node*>& nodes, const Constants& constants) {
  std::vector<Operation> operations;
  std::unordered_set<const Node*> folded;
  for (const Node* node : nodes) {
    if (folded.contains(node)) continue;
    Operation operation{{node}, tune(*node, constants)};
    if (operation.tuning) {
      const std::vector<const Node*>& chain = operation.tuning->folded;
      operation.nodes.insert(operation.nodes.end(), chain.begin(), chain.end());
      folded.insert(chain.begin(), chain.end());
    }
    operations.push_back(std::move(operation));
  }
  return operations;
}

// Returns every value that an operation or a graph output names.
std::unordered_set<const Value*> mark_last_uses(const Graph& graph, std::vector<Operation>& operations) {
  std::unordered_set<const Value*> needed = {nullptr};
  for (const Port& port : graph.outputs()) needed.insert(port.value);
  for (auto operation = operations.rbegin(); operation != operations.rend(); ++operation) {
    const auto mark = [&](const Value* value) {
      if (needed.insert(value).second) operation->last_uses.push_back(value);
    };
    for (const Node* node : operation->nodes) {
      std::ranges::for_each(dependencies_of(*node), mark);
      std::ranges::for_each(node->outputs(), mark);
    }
  }
  return needed;
}

}  // namespace

Program compile(const Graph& graph, const Interpreter& interpreter, const Values& overridden) {
  Program program;
  for (Value* value : graph.initializers()) {
    if (value->is_used() && std::ranges::count(overridden, value) == 0) {
      program.constants.set(value, value->initial_tensor());
    }
  }
  std::vector<const Node*> remaining;
  Values evaluated;
  for (const Node* node : sorted_nodes(graph)) {
    if (is_constant(*node, program.constants) && evaluate_once(*node, interpreter, program.constants)) {
      evaluated.insert(evaluated.end(), node->outputs().begin(), node->outputs().end());
    } else {
      remaining.push_back(node);
    }
  }
  program.operations = choose_operations(remaining, program.constants);

  const std::unordered_set<const Value*> needed = mark_last_uses(graph, program.operations);
  for (const Value* value : evaluated) {
    if (!needed.contains(value)) program.constants.erase(value);
  }
  return program;
}

}  // namespace nnferry::engine
