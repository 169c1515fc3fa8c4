// RNN, GRU and LSTM with constant weights: one matrix product for the input of all time steps, and then the
// recurrence.
#include "ops/nn/recurrent.h"

#include <algorithm>

#include "engine/lowering/optional_operands.h"
#include "runtime/steps/conv/convolution.h"
#include "runtime/steps/gemm/recurrence.h"

namespace nnferry::engine {
namespace {

using kernels::Cell;
using runtime::Recur;
using runtime::Slot;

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

// The number of time steps and the batch size are set when binding.
OrDecline<Recur> step_for(const Recurrent& op, int64_t hidden) {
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

Weights pack_input_weights(const kernels::PackedLayout& layout, const Tensor& weights) {
  auto packed = runtime::new_weights(layout.size());
  kernels::pack_weights(layout,
                        {.data = weights.raw().data(), .filter_stride = layout.channels, .channel_stride = 1},
                        packed->data());
  return packed;
}

Weights pack_recurrent_weights(const Recur& recur, const Tensor& tensor) {
  const int64_t hidden = recur.hidden();
  const int64_t padded = kernels::round_up(hidden, kernels::units_per_block());
  const Elements<float> weights = tensor.as<float>();
  auto packed = runtime::new_weights(recur.directions * recur.gates() * hidden * padded);
  for (int64_t gate = 0; gate < recur.directions * recur.gates();) {
    const Cell cell = gate % recur.gates() == 0 ? recur.cells[0].cell : Cell::kGruCandidate;
    kernels::pack_recurrence(cell, hidden, weights.data() + gate * hidden * hidden,
                             packed->data() + gate * hidden * padded);
    gate += kernels::gate_count(cell);
  }
  return packed;
}

struct Biases {
  Weights shift;      // of the product with the input
  Weights candidate;  // the recurrent bias that a GRU's reset gate scales
};

Biases split_biases(const Recur& recur, const Tensor* tensor) {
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

bool has_peepholes(const Node& node, const Constants& constants) {
  if (!node.input(Recurrent::kPeepholes)) return false;
  const Tensor* peepholes = constants.find_floats(node.input(Recurrent::kPeepholes));
  return !peepholes || std::ranges::any_of(peepholes->as<float>(), [](float value) { return value != 0; });
}

struct RecurrentLayer {
  const Node* node;
  Recur recur;
  kernels::PackedLayout layout;
  Weights input_weights;
  Weights recurrent_weights;
  Biases biases;

  BindResult operator()(StageBuilder& stage) const {
    const Value* x = node->input(Recurrent::kX);
    if (const auto why =
            check_types(stage, *node, {Recurrent::kX, Recurrent::kInitialH, Recurrent::kInitialC}))
      return *why;
    if (const auto why = check_types(stage, *node, {Recurrent::kLengths}, DType::kInt32)) return *why;
    Recur step = recur;
    step.steps = stage.shape(x)[recur.batch_first ? 1 : 0];
    step.batch = stage.shape(x)[recur.batch_first ? 0 : 1];
    const int64_t rows = step.steps * step.batch;
    const Slot terms = stage.scratch(rows * layout.filters);
    stage.add({runtime::MultiplyPacked{rows, layout},
               {stage.read(x), stage.constant(input_weights)},
               {terms},
               {.shift = stage.constant(biases.shift)}});

    const auto input = [&](size_t at) { return stage.read_if_given(node->input(at)); };
    const auto output = [&](size_t at, int64_t size) {
      return node->output(at) ? stage.new_result(node->output(at), Layout::kPlain) : stage.scratch(size);
    };
    const int64_t state = step.directions * step.batch * step.hidden();
    stage.add({step,
               {terms, stage.constant(recurrent_weights), stage.constant(biases.candidate),
                input(Recurrent::kLengths), input(Recurrent::kInitialH), input(Recurrent::kInitialC)},
               {output(0, step.steps * state), output(1, state), output(2, state), stage.scratch(state)}});
    return kBound;
  }
};

OrDecline<Lowering> lower_recurrent(const Operands& op, const Context& context) {
  const Node& node = op.node();
  const Recurrent recurrent = Recurrent::read(op);
  for (const size_t at : {Recurrent::kWeights, Recurrent::kRecurrence, Recurrent::kBias}) {
    if (at == Recurrent::kBias && !node.input(at)) continue;
    if (const auto why = check_constant_floats(node.input(at), context)) return *why;
  }
  const Tensor* w = context.find_floats(node.input(Recurrent::kWeights));
  const Tensor* r = context.find_floats(node.input(Recurrent::kRecurrence));
  const Tensor* b = context.find_floats(node.input(Recurrent::kBias));
  if (recurrent.input_forget) return decline("'input_forget' is not supported");
  if (has_peepholes(node, context)) return decline("peepholes are not supported");
  const OrDecline<Recur> recur = step_for(recurrent, r->dim(2));
  if (!recur) return recur.why();
  const int64_t directions = recur->directions;
  const int64_t width = recur->gates() * recur->hidden();
  if (w->shape() != Ints{directions, width, w->dim(2)} || r->shape() != Ints{directions, width, r->dim(2)} ||
      (b && b->shape() != Ints{directions, 2 * width})) {
    return decline("the shapes of the weights {} and {} or of the bias do not fit together", w->shape(),
                   r->shape());
  }

  const auto layout = kernels::PackedLayout::choose(directions * width, w->dim(2), 1);
  Lowering lowering{.bind = RecurrentLayer{&node, *recur, layout, pack_input_weights(layout, *w),
                                           pack_recurrent_weights(*recur, *r), split_biases(*recur, b)},
                    .results = {node.output(0), node.output(1), node.output(2)},
                    .any_type = true};
  for (const size_t at : {Recurrent::kX, Recurrent::kLengths, Recurrent::kInitialH, Recurrent::kInitialC}) {
    if (node.input(at)) lowering.operands.push_back(node.input(at));
  }
  return lowering;
}

constexpr Rule kRecurrentRules[] = {
    {"GRU", lower_recurrent}, {"LSTM", lower_recurrent}, {"RNN", lower_recurrent}};

}  // namespace

Family recurrent_family() { return {kRecurrentRules}; }

}  // namespace nnferry::engine
