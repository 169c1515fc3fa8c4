#include "engine/lowering/expression_writer.h"

#include <algorithm>

namespace nnferry::engine {

using kernels::Formula;

int ExpressionWriter::input(size_t position) {
  const Value* value = node_.input(position);
  const Expression* inner = stage_.expression(value);
  const auto size = [](const Expression& e) { return e.inputs.size() + e.instructions.size(); };
  const size_t reserved = 2 * node_.inputs().size() + 4;  // for the node itself
  if (!inner || stage_.shape(value) != stage_.result_shape() ||
      size(written_) + size(*inner) + reserved > Formula::kMaxValues) {
    // Computed now, because a long chain of deferred expressions would later recurse once for each.
    if (inner) stage_.read(value, stage_.layout(value));
    return read(value);
  }
  const auto first = static_cast<int>(written_.instructions.size());
  for (Formula::Instruction instruction : inner->instructions) {
    for (int* operand : {&instruction.a, &instruction.b, &instruction.c}) {
      *operand = *operand < 0 ? read(inner->inputs[-1 - *operand]) : *operand + first;
    }
    written_.instructions.push_back(instruction);
  }
  written_.ops += inner->ops + "+";
  return last();
}

void ExpressionWriter::finish(int result) {
  if (result < 0) emit(Op::kCopy, result);
  written_.ops += node_.op_type;
  stage_.place_expression(std::move(written_));
}

int ExpressionWriter::append(const Formula::Instruction& instruction) {
  written_.instructions.push_back(instruction);
  return last();
}

int ExpressionWriter::read(const Value* value) {
  std::vector<const Value*>& inputs = written_.inputs;
  const auto position = std::ranges::find(inputs, value) - inputs.begin();
  if (position == std::ssize(inputs)) inputs.push_back(value);
  return -1 - static_cast<int>(position);
}

}  // namespace nnferry::engine
