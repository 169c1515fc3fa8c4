#pragma once

#include <vector>

#include "ir/node.h"

namespace nnferry::probe {

// An input or output that a node has.
struct Operand {
  const Parameter* parameter;
  const Value* value;
  bool is_input;

  const std::string& name() const { return parameter->name; }
  DType dtype() const { return value->fact.dtype; }
};

inline std::vector<Operand> operands_of(const Node& node) {
  std::vector<Operand> operands;
  for (size_t position = 0; position < node.inputs().size(); ++position) {
    if (const Value* input = node.input(position))
      operands.push_back({node.schema->input(position), input, true});
  }
  for (size_t position = 0; position < node.outputs().size(); ++position) {
    if (const Value* output = node.output(position))
      operands.push_back({node.schema->output(position), output, false});
  }
  return operands;
}

}  // namespace nnferry::probe
