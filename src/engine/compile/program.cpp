#include "engine/compile/program.h"

#include <algorithm>
#include <unordered_set>

#include "engine/compile/folding.h"
#include "engine/compile/grouping.h"
#include "ir/traversal.h"

namespace nnferry::engine {
namespace {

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
    const bool is_computed =
        value->producer() && &value->graph() == &graph && !program.constants.contains(value);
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
    if (program.constants.contains(port.value)) continue;
    assign(port.value);
    program.inputs.push_back({port.value, registers.at(port.value)});
    program.inputs_by_name.emplace(port.value->name(), registers.at(port.value));
  }
  for (const auto& [value, index] : registers) {
    if (value && &value->graph() != &graph && !program.constants.contains(value))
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
  Program program{.constants = Constants(outer.weights())};
  if (graph.owner()) inherit(graph, outer, program.constants);
  const std::unordered_set<const Value*> given(overridden.begin(), overridden.end());
  for (Value* value : graph.initializers()) {
    if ((value->is_used() || value->is_input()) && !given.contains(value)) {
      program.constants.set(value, value->initial_tensor());
    }
  }
  const Folded folded = fold_constants(graph, interpreter, program);
  program.operations = choose_operations(folded.remaining, program.constants, program.notes);

  assign_registers(graph, program);
  for (const Value* value : folded.droppable) {
    if (!program.registers.contains(value)) program.constants.erase(value);
  }
  return program;
}

}  // namespace nnferry::engine
