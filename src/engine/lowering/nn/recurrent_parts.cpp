#include "engine/lowering/nn/recurrent_parts.h"

#include <algorithm>

#include "engine/lowering/optional_operands.h"

namespace nnferry::engine {

using kernels::Cell;
using runtime::Recur;
using runtime::Slot;

namespace {

std::optional<kernels::Gate> kernel_gate(const GateActivation& activation) {
  using From = GateActivation::Function;
  using To = kernels::Gate::Function;
  if (activation.function == From::kSigmoid) return kernels::Gate{To::kSigmoid};
  if (activation.function == From::kTanh) return kernels::Gate{To::kTanh};
  if (activation.function == From::kRelu) return kernels::Gate{To::kRelu};
  if (activation.function != From::kHardSigmoid) return std::nullopt;
  return kernels::Gate{To::kHardSigmoid, static_cast<float>(activation.alpha),
                       static_cast<float>(activation.beta)};
}

Cell kernel_cell(const Recurrent& op) {
  if (op.cell == Recurrent::Cell::kGru) return op.linear_before_reset ? Cell::kGru : Cell::kGruGates;
  return op.cell == Recurrent::Cell::kLstm ? Cell::kLstm : Cell::kRnn;
}

bool has_peepholes(const Node& node, const Constants& constants) {
  if (!node.input(Recurrent::kPeepholes)) return false;
  const Tensor* peepholes = constants.find_floats(node.input(Recurrent::kPeepholes));
  return !peepholes || std::ranges::any_of(peepholes->as<float>(), [](float value) { return value != 0; });
}

}  // namespace

OrDecline<Recur> recurrent_step(const Recurrent& op, int64_t hidden) {
  Recur recur{.directions = op.direction_count(),
              .first_runs_backwards = op.runs_backwards(0),
              .batch_first = op.batch_first};
  recur.cells.fill({.cell = kernel_cell(op), .hidden = hidden, .clip = static_cast<float>(op.clip)});
  const size_t each = op.activations.size() / op.direction_count();
  for (size_t i = 0; i < op.activations.size(); ++i) {
    const std::optional<kernels::Gate> gate = kernel_gate(op.activations[i]);
    if (!gate) return decline("only the activations Sigmoid, Tanh, Relu and HardSigmoid are supported");
    recur.cells[i / each].functions[i % each] = *gate;
  }
  return recur;
}

RecurrentBiases split_biases(const Recur& recur, const Tensor* tensor) {
  const int64_t hidden = recur.hidden();
  const int64_t width = recur.gates() * hidden;
  std::vector<double> shift(recur.directions * width);
  std::vector<double> candidate(recur.directions * hidden);
  const std::vector<double> given =
      tensor ? tensor->as<double>().copy() : std::vector<double>(2 * shift.size());
  for (int64_t direction = 0; direction < recur.directions; ++direction) {
    for (int64_t i = 0; i < width; ++i) {
      const bool is_reset = recur.cells[0].cell == Cell::kGru && i >= 2 * hidden;
      const double recurrent = given[(2 * direction + 1) * width + i];
      shift[direction * width + i] = given[2 * direction * width + i] + (is_reset ? 0 : recurrent);
      if (is_reset) candidate[direction * hidden + i % hidden] = recurrent;
    }
  }
  return {weights_of(shift, std::ssize(shift)), weights_of(candidate, std::ssize(candidate))};
}

std::optional<Decline> check_plain_gates(const Recurrent& op, const Node& node, const Constants& constants) {
  if (op.input_forget) return decline("'input_forget' is not supported");
  if (has_peepholes(node, constants)) return decline("peepholes are not supported");
  return std::nullopt;
}

std::optional<Decline> check_recurrent_inputs(const StageBuilder& stage, const Node& node) {
  if (auto why = check_types(stage, node, {Recurrent::kX, Recurrent::kInitialH, Recurrent::kInitialC}))
    return why;
  return check_types(stage, node, {Recurrent::kLengths}, DType::kInt32);
}

Slot output_or_scratch(StageBuilder& stage, const Node& node, size_t position, int64_t size) {
  return node.output(position) ? stage.new_result(node.output(position), Layout::kPlain)
                               : stage.scratch(size);
}

Lowering recurrent_lowering(const Node& node, Bind bind) {
  Lowering lowering{
      .bind = std::move(bind), .results = {node.output(0), node.output(1), node.output(2)}, .any_type = true};
  for (const size_t at : {Recurrent::kX, Recurrent::kLengths, Recurrent::kInitialH, Recurrent::kInitialC}) {
    if (node.input(at)) lowering.operands.push_back(node.input(at));
  }
  return lowering;
}

}  // namespace nnferry::engine
