#include "engine/compile/program.h"

#include <algorithm>
#include <unordered_set>

#include "base/budget.h"
#include "engine/compile/grouping.h"
#include "ir/traversal.h"
#include "kernels/elementwise/float16.h"
#include "ops/core/registry.h"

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
  return reads_only_the_shape(node) ||
         follows_from(node, [&](const Value* input) { return constants.known_when_binding(input); });
}

// A fast Cast from float16 to float. Every weight of a float16 model needs one, and the reference kernel is
// too slow for that.
bool try_widen(const Node& node, Constants& constants) {
  const Attribute* to = node.is("Cast") && node.output() ? node.attribute("to") : nullptr;
  const Datum* input = constants.find(node.input(0));
  if (!to || to->ints != Ints{static_cast<int64_t>(DType::kFloat)}) return false;
  if (input->kind() != Kind::kTensor || input->dtype() != DType::kFloat16) return false;
  const Tensor& narrow = input->tensor();
  std::vector<float> wide(affordable<float>(narrow.size()));
  kernels::widen_float16(reinterpret_cast<const uint16_t*>(narrow.bytes().data()), narrow.size(),
                         wide.data());
  constants.set(node.output(), Tensor::of(narrow.shape(), std::move(wide)));
  return true;
}

// False if the node fails. It then stays in the program, so that the run raises its error in the usual order.
bool evaluate_once(const Node& node, const Interpreter& interpreter, Program& program) {
  Constants& constants = program.constants;
  if (try_widen(node, constants)) return true;
  try {
    std::vector<Datum> results =
        interpreter.run_node(node, [&](const Value* input) { return *constants.find(input); });
    for (size_t position = 0; position < results.size(); ++position) {
      if (const Value* output = node.output(position)) constants.set(output, std::move(results[position]));
    }
    return true;
  } catch (const Error& error) {
    program.notes.push_back(fmt::format("a constant was not evaluated before the run: {}", error.what()));
    return false;
  }
}

// Walks backwards, so the operation at which a value gets its register is its last user.
void assign_registers(const Graph& graph, Program& program) {
  auto& registers = program.registers;
  registers[nullptr] = kOmitted;
  const auto assign = [&](const Value* value) {
    return registers.try_emplace(value, registers.size()).second;
  };
  program.outputs.resize(graph.outputs().size());
  for (size_t position = graph.outputs().size(); position-- > 0;) {
    const Value* value = graph.output(position);
    const bool is_last = assign(value);
    const bool is_computed = value->producer() && &value->graph() == &graph && !program.constants.find(value);
    program.outputs[position] = {registers.at(value), is_last && is_computed};
  }
  for (auto operation = program.operations.rbegin(); operation != program.operations.rend(); ++operation) {
    if (operation->is_group()) continue;
    const Node& node = *operation->nodes.front();
    const auto mark = [&](const Value* value) {
      if (assign(value)) operation->last_uses.push_back(registers.at(value));
    };
    std::ranges::for_each(dependencies_of(node), mark);
    std::ranges::for_each(node.outputs(), mark);
    for (const Value* input : node.inputs()) operation->inputs.push_back(registers.at(input));
    for (const Value* output : node.outputs()) operation->outputs.push_back(registers.at(output));
    operation->has_bodies = !node.subgraphs().empty();
  }
  for (const Port& port : graph.inputs()) {
    if (program.constants.find(port.value)) continue;
    assign(port.value);
    program.inputs.push_back({port.value, registers.at(port.value)});
    program.inputs_by_name.emplace(port.value->name(), registers.at(port.value));
  }
  for (const auto& [value, index] : registers) {
    if (value && &value->graph() != &graph && !program.constants.find(value))
      program.captures.push_back({value, index});
  }
}

void inherit(const Graph& body, const Constants& outer, Constants& constants) {
  for (const Value* value : captures_of(*body.owner())) {
    if (const Datum* constant = outer.find(value)) {
      constants.set(value, *constant);
    } else if (outer.known_when_binding(value)) {
      constants.set_follows_from_shapes(value);
    }
  }
}

}  // namespace

Program compile(const Graph& graph, const Interpreter& interpreter, const Values& overridden,
                const Constants& outer) {
  Program program;
  if (graph.owner()) inherit(graph, outer, program.constants);
  const std::unordered_set<const Value*> given(overridden.begin(), overridden.end());
  for (Value* value : graph.initializers()) {
    if ((value->is_used() || value->is_input()) && !given.contains(value)) {
      program.constants.set(value, value->initial_tensor());
    }
  }
  std::vector<const Node*> remaining;
  Values evaluated;
  for (const Node* node : sorted_nodes(graph)) {
    if (is_constant(*node, program.constants) && evaluate_once(*node, interpreter, program)) {
      evaluated.insert(evaluated.end(), node->outputs().begin(), node->outputs().end());
    } else {
      remaining.push_back(node);
      if (!follows_from_shapes(*node, program.constants)) continue;
      for (const Value* output : node->outputs()) {
        if (output) program.constants.set_follows_from_shapes(output);
      }
    }
  }
  program.operations = choose_operations(remaining, program.constants, program.notes);

  assign_registers(graph, program);
  for (const Value* value : evaluated) {
    if (!program.registers.contains(value)) program.constants.erase(value);
  }
  return program;
}

}  // namespace nnferry::engine
