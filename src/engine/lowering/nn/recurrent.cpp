// RNN, GRU, LSTM and DynamicQuantizeLSTM with constant weights: one matrix product for the input of all time
// steps, and then the recurrence.
#include "ops/nn/recurrent.h"

#include <algorithm>

#include "engine/lowering/optional_operands.h"
#include "engine/lowering/quant/integer_layer.h"
#include "engine/lowering/quant/quant_params.h"
#include "ops/tensor/movement.h"
#include "runtime/steps/conv/convolution.h"
#include "runtime/steps/gemm/recurrence.h"
#include "runtime/steps/quant/quantized_lstm.h"

namespace nnferry::engine {
namespace {

using kernels::Cell;
using runtime::Recur;
using runtime::RecurQuantized;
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

std::optional<Decline> check_plain_gates(const Recurrent& op, const Node& node, const Constants& constants) {
  if (op.input_forget) return decline("'input_forget' is not supported");
  if (has_peepholes(node, constants)) return decline("peepholes are not supported");
  return std::nullopt;
}

std::optional<Decline> check_run_time_inputs(const StageBuilder& stage, const Node& node) {
  if (auto why = check_types(stage, node, {Recurrent::kX, Recurrent::kInitialH, Recurrent::kInitialC}))
    return why;
  return check_types(stage, node, {Recurrent::kLengths}, DType::kInt32);
}

// Scratch memory of that size stands in for an omitted output.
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

struct RecurrentLayer {
  const Node* node;
  Recur recur;
  kernels::PackedLayout layout;
  Weights input_weights;
  Weights recurrent_weights;
  Biases biases;

  BindResult operator()(StageBuilder& stage) const {
    const Value* x = node->input(Recurrent::kX);
    if (const auto why = check_run_time_inputs(stage, *node)) return *why;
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
  return recurrent_lowering(node,
                            RecurrentLayer{&node, *recur, layout, pack_input_weights(layout, *w),
                                           pack_recurrent_weights(*recur, *r), split_biases(*recur, b)});
}

// W or R of DynamicQuantizeLSTM, for all directions.
struct QuantizedGates {
  kernels::IntegerFilters filters;
  LazyWeights packed;
  Weights scales;

  // The zero points are the input after the scales.
  static OrDecline<QuantizedGates> of(const Node& node, size_t weights_at, size_t scales_at,
                                      const Recur& recur, const Constants& constants) {
    std::vector<Tensor> operands;
    for (const size_t at : {weights_at, scales_at, scales_at + 1}) {
      const Datum* datum = constants.find(node.input(at));
      if (!datum) return not_constant(node.input(at));
      operands.push_back(datum->tensor());
    }
    const Tensor weights = operands[0];
    const Ints each = {recur.directions, recur.gates() * recur.hidden()};
    const auto fits = [&](const Tensor& parameter) {
      return parameter.shape() == each || parameter.shape() == Ints{each[0]};
    };
    if (weights.rank() != 3 || weights.size() == 0 || Ints{weights.dim(0), weights.dim(2)} != each ||
        !fits(operands[1]) || !fits(operands[2]))
      return decline("the shapes of the weights {} and of their scales do not fit together", weights.shape());
    if (const auto why = check_byte_type(weights.dtype())) return *why;
    if (const auto why = check_sum_fits(weights.dim(1))) return *why;

    const auto per_gate = [&](const Tensor& parameter) {
      return broadcast_to(parameter.reshaped({each[0], parameter.size() / each[0]}), each);
    };
    const bool is_signed = weights.dtype() == DType::kInt8;
    const Elements<int32_t> zero_points = per_gate(operands[2]).as<int32_t>();
    const kernels::IntegerFilters filters{
        .channels = weights.dim(1),
        .filters = each[1],
        .have_zero_points = std::ranges::count(zero_points, kernels::neutral_zero_point(is_signed)) <
                            std::ssize(zero_points)};
    const auto pack = [=]() -> Weights {
      const int64_t stride = RecurQuantized::stride_of(filters);
      const auto words = runtime::new_weights(each[0] * stride);
      for (int64_t direction = 0; direction < each[0]; ++direction) {
        const uint8_t* own = reinterpret_cast<const uint8_t*>(weights.raw().data()) +
                             direction * filters.channels * filters.filters;
        kernels::pack_integers(
            filters, {own, is_signed, 1, filters.filters, {&zero_points[direction * filters.filters], false}},
            words->data() + direction * stride);
      }
      return words;
    };
    return QuantizedGates{filters, lazily(pack),
                          weights_of(per_gate(operands[1]).as<double>(), element_count(each))};
  }
};

struct QuantizedLstm {
  const Node* node;
  RecurQuantized recur;
  QuantizedGates of_input;
  QuantizedGates of_state;
  Weights bias;

  BindResult operator()(StageBuilder& stage) const {
    if (const auto why = check_run_time_inputs(stage, *node)) return *why;
    const Ints& x = stage.shape(node->input(Recurrent::kX));
    RecurQuantized step = recur;
    step.steps = x[0];
    step.batch = x[1];
    const int64_t state = step.directions * step.batch * step.hidden();
    const auto input = [&](size_t at) { return stage.read_if_given(node->input(at)); };
    const auto output = [&](size_t at, int64_t size) { return output_or_scratch(stage, *node, at, size); };
    stage.add(
        {.kernel = step,
         .reads = {input(Recurrent::kX), stage.constant(of_input.packed), stage.constant(of_input.scales),
                   stage.constant(of_state.packed), stage.constant(of_state.scales), stage.constant(bias),
                   input(Recurrent::kLengths), input(Recurrent::kInitialH), input(Recurrent::kInitialC)},
         .writes = {output(0, step.steps * state), output(1, state), output(2, state), stage.scratch(state),
                    stage.scratch<uint8_t>(element_count(x)),
                    stage.scratch(step.directions * step.steps * step.batch * of_state.filters.filters)},
         .task_scratch = step.task_scratch()});
    return kBound;
  }
};

OrDecline<Lowering> lower_quantized_lstm(const Operands& op, const Context& context) {
  const Node& node = op.node();
  const Recurrent lstm = Recurrent::read(op);
  if (const auto why = check_plain_gates(lstm, node, context)) return *why;
  const std::optional<int64_t> hidden = lstm.hidden_size.constant();
  if (!hidden) return not_constant(node.input(Recurrent::kRecurrence));
  const OrDecline<Recur> recur = step_for(lstm, *hidden);
  if (!recur) return recur.why();
  const auto w = QuantizedGates::of(node, Recurrent::kWeights, Recurrent::kWeightScale, *recur, context);
  if (!w) return w.why();
  const auto r =
      QuantizedGates::of(node, Recurrent::kRecurrence, Recurrent::kRecurrenceScale, *recur, context);
  if (!r) return r.why();
  const Tensor* b = context.find_floats(node.input(Recurrent::kBias));
  if (node.input(Recurrent::kBias) && !(b && b->shape() == Ints{recur->directions, 2 * w->filters.filters}))
    return decline("the bias is no constant of the gates' shape");
  const RecurQuantized step{
      recur->cells, recur->directions, recur->first_runs_backwards, lstm.clears_ended_states,
      w->filters,   r->filters};
  return recurrent_lowering(node, QuantizedLstm{&node, step, *w, *r, split_biases(*recur, b).shift});
}

constexpr Rule kRecurrentRules[] = {
    {"DynamicQuantizeLSTM", lower_quantized_lstm, kMicrosoftDomain},
    {"GRU", lower_recurrent},
    {"LSTM", lower_recurrent},
    {"RNN", lower_recurrent},
};

}  // namespace

Family recurrent_family() { return {kRecurrentRules}; }

}  // namespace nnferry::engine
