#include "engine/program.h"

#include <algorithm>
#include <unordered_set>

#include "engine/grouping.h"
#include "ir/traversal.h"
#include "ops/registry.h"

namespace nnferry::engine {
namespace {

// Subgraphs and functions may hold random operators, so they run every time.
template <class Known>
bool follows_from(const Node& node, const Known& is_known) {
  const Operator* op = find_operator(node.schema);
  if (!op || op->traits.random || !node.subgraphs().empty()) return false;
  return std::ranges::all_of(node.inputs(), [&](const Value* input) { return !input || is_known(input); });
}

bool is_constant(const Node& node, const Constants& constants) {
  return follows_from(node, [&](const Value* input) { return constants.find(input); });
}

bool follows_from_shapes(const Node& node, const Constants& constants) {
  return node.is("Shape") || node.is("Size") ||
         follows_from(node, [&](const Value* input) { return constants.known_when_binding(input); });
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

// Returns every value that an operation or a graph output names.
std::unordered_set<const Value*> mark_last_uses(const Graph& graph, std::vector<Operation>& operations) {
  std::unordered_set<const Value*> needed = {nullptr};
  for (const Port& port : graph.outputs()) needed.insert(port.value);
  for (auto operation = operations.rbegin(); operation != operations.rend(); ++operation) {
    if (operation->is_group()) continue;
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
      if (!follows_from_shapes(*node, program.constants)) continue;
      for (const Value* output : node->outputs()) {
        if (output) program.constants.set_follows_from_shapes(output);
      }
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
