// DynamicQuantizeLSTM with constant weights.

#include "runtime/steps/quant/quantized_lstm.h"

#include <algorithm>

#include "engine/lowering/nn/recurrent_parts.h"
#include "engine/lowering/quant/integer_layer.h"
#include "engine/lowering/quant/quant_params.h"
#include "ops/tensor/movement.h"

namespace nnferry::engine {
namespace {

using runtime::Recur;
using runtime::RecurQuantized;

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
    if (const auto why = check_recurrent_inputs(stage, *node)) return *why;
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
  const OrDecline<Recur> recur = recurrent_step(lstm, *hidden);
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

constexpr Rule kQuantizedLstmRules[] = {{"DynamicQuantizeLSTM", lower_quantized_lstm, kMicrosoftDomain}};

}  // namespace

Family quantized_lstm_family() { return {kQuantizedLstmRules}; }

}  // namespace nnferry::engine
