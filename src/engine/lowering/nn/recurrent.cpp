// RNN, GRU and LSTM with constant weights: one matrix product for the input of all time steps, and then the
// recurrence.

#include "engine/lowering/nn/recurrent_parts.h"
#include "runtime/steps/conv/convolution.h"

namespace nnferry::engine {
namespace {

using kernels::Cell;
using runtime::Recur;
using runtime::Slot;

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

struct RecurrentLayer {
  const Node* node;
  Recur recur;
  kernels::PackedLayout layout;
  Weights input_weights;
  Weights recurrent_weights;
  RecurrentBiases biases;

  BindResult operator()(StageBuilder& stage) const {
    const Value* x = node->input(Recurrent::kX);
    if (const auto why = check_recurrent_inputs(stage, *node)) return *why;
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
    const auto output = [&](size_t at, int64_t size) { return output_or_scratch(stage, *node, at, size); };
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
  if (const auto why = check_plain_gates(recurrent, node, context)) return *why;
  const OrDecline<Recur> recur = recurrent_step(recurrent, r->dim(2));
  if (!recur) return recur.why();
  const int64_t directions = recur->directions;
  const int64_t width = recur->gates() * recur->hidden();
  if (w->shape() != Ints{directions, width, w->dim(2)} || r->shape() != Ints{directions, width, r->dim(2)} ||
      (b && b->shape() != Ints{directions, 2 * width})) {
    return decline("the shapes of the weights {} and {} or of the bias do not fit together", w->shape(),
                   r->shape());
  }

  const auto layout = kernels::PackedLayout::choose(directions * width, w->dim(2), 1);
  return recurrent_lowering(node,
                            RecurrentLayer{&node, *recur, layout, pack_input_weights(layout, *w),
                                           pack_recurrent_weights(*recur, *r), split_biases(*recur, b)});
}

constexpr Rule kRecurrentRules[] = {
    {"GRU", lower_recurrent},
    {"LSTM", lower_recurrent},
    {"RNN", lower_recurrent},
};

}  // namespace

Family recurrent_family() { return {kRecurrentRules}; }

}  // namespace nnferry::engine
