// The arithmetic of RNN, GRU and LSTM. Inside, time is always the first axis.
#include <algorithm>
#include <span>
#include <vector>

#include "base/budget.h"
#include "ops/math/matrix.h"
#include "ops/nn/recurrent.h"
#include "ops/quant/quantization.h"
#include "ops/tensor/movement.h"

namespace nnferry {
namespace {

using Reals = std::vector<double>;

// An affine map of rows, multiplied in the precision of its weights.
struct Projection {
  Tensor matrix;  // [inputs, outputs]
  Reals bias;
  std::optional<Tensor> scale;  // for quantized weights, of which `matrix` holds the steps from zero

  // Rows `first` to `first + count` of weights [1, outputs, inputs] and of a bias [outputs].
  static Projection of(const Tensor& weights, std::span<const double> bias, int64_t first, int64_t count) {
    const Tensor rows = narrow(weights, 1, first, count).reshaped({count, weights.dim(2)});
    const DType precision = weights.dtype() == DType::kDouble ? DType::kDouble : DType::kFloat;
    return {transpose(rows, {1, 0}).cast(precision), {bias.begin() + first, bias.begin() + first + count}};
  }

  // Of weights [1, inputs, outputs].
  static Projection of_quantized(const Tensor& weights, const Scaling& scaling,
                                 std::span<const double> bias) {
    return {centered(weights, scaling.zero_point).reshaped({weights.dim(1), weights.dim(2)}),
            {bias.begin(), bias.begin() + weights.dim(2)},
            scaling.scale.reshaped({scaling.scale.size()})};
  }

  Tensor product(const Tensor& rows) const {
    if (!scale) return matrix_product(rows.cast(matrix.dtype()), matrix);
    const Scaling own = Scaling::covering(rows);
    const Tensor sums = matrix_product(centered(quantize(rows, own, DType::kUint8), own.zero_point), matrix);
    return combine(sums, combine(*scale, own.scale, std::multiplies<>()), std::multiplies<>());
  }

  Reals operator()(const Tensor& rows) const {
    Reals result = product(rows).as<double>().copy();
    for (size_t start = 0; start < result.size(); start += bias.size()) {
      for (size_t i = 0; i < bias.size(); ++i) result[start + i] += bias[i];
    }
    return result;
  }
};

// The hidden state and the cell state, both [batch, hidden].
struct State {
  Reals h;
  Reals c;
};

// The cell of one direction, with that direction's weights.
class DirectionCell {
 public:
  DirectionCell(const Recurrent& op, const Eval& c, int64_t index, int64_t batch)
      : op_(op), batch_(batch), hidden_(op.hidden_size.constant().value()) {
    const size_t per_direction = op.activations.size() / op.direction_count();
    activations_ = std::span(op.activations).subspan(index * per_direction, per_direction);
    const auto own = [&](size_t input) { return narrow(c.input(input), 0, index, 1); };
    const auto own_or_zeros = [&](size_t input, int64_t size) {
      return c.has_input(input) ? own(input).as<double>().copy() : Reals(size);
    };
    const int64_t gates = op.gate_count() * hidden_;
    const Reals biases = own_or_zeros(Recurrent::kBias, 2 * gates);
    const std::span<const double> recurrence_bias = std::span(biases).subspan(gates);
    const Tensor recurrence = own(Recurrent::kRecurrence);
    peepholes_ = own_or_zeros(Recurrent::kPeepholes, 3 * hidden_);
    if (op.is_quantized) {
      from_input_ = Projection::of_quantized(
          own(Recurrent::kWeights), {own(Recurrent::kWeightScale), own(Recurrent::kWeightZeroPoint)}, biases);
      from_state_ = Projection::of_quantized(
          recurrence, {own(Recurrent::kRecurrenceScale), own(Recurrent::kRecurrenceZeroPoint)},
          recurrence_bias);
      return;
    }
    const int64_t at_once = op.cell == Recurrent::Cell::kGru ? 2 * hidden_ : gates;
    from_input_ = Projection::of(own(Recurrent::kWeights), biases, 0, gates);
    from_state_ = Projection::of(recurrence, recurrence_bias, 0, at_once);
    to_candidate_ = Projection::of(recurrence, recurrence_bias, at_once, gates - at_once);
  }

  // The input's contribution to the gates for all time steps at once: [steps, batch, gates].
  Reals input_terms(const Tensor& x) const { return from_input_(x); }

  // `inputs` is one step's part of the input terms.
  State step(std::span<const double> inputs, State state) const {
    Reals sums = from_state_(as_rows(state.h));
    const int64_t width = std::ssize(from_state_.bias);
    for (int64_t row = 0; row < batch_; ++row) {
      for (int64_t i = 0; i < width; ++i)
        sums[row * width + i] += inputs[row * op_.gate_count() * hidden_ + i];
    }
    if (op_.cell == Recurrent::Cell::kLstm) {
      step_lstm(sums, state);
    } else if (op_.cell == Recurrent::Cell::kGru) {
      step_gru(sums, inputs, state.h);
    } else {
      std::ranges::transform(sums, state.h.begin(), [&](double sum) { return f(sum); });
    }
    return state;
  }

 private:
  double f(double x) const { return activations_[0](std::clamp(x, -op_.clip, op_.clip)); }
  double g(double x) const { return activations_[1](std::clamp(x, -op_.clip, op_.clip)); }
  Tensor as_rows(const Reals& values) const { return Tensor::of({batch_, hidden_}, values); }

  // The offset of gate `gate` for state element `at`, in a buffer of shape [batch, gates, hidden].
  int64_t position(int64_t at, int64_t gate, int64_t gates) const {
    return (at / hidden_ * gates + gate) * hidden_ + at % hidden_;
  }

  void step_gru(const Reals& sums, std::span<const double> inputs, Reals& h) const {
    const auto reset = [&](Reals values) {
      for (int64_t at = 0; at < std::ssize(h); ++at) values[at] *= f(sums[position(at, 1, 2)]);
      return values;
    };
    const Reals recurrent_part =
        op_.linear_before_reset ? reset(to_candidate_(as_rows(h))) : to_candidate_(as_rows(reset(h)));
    for (int64_t at = 0; at < std::ssize(h); ++at) {
      const double update = f(sums[position(at, 0, 2)]);
      h[at] = (1 - update) * g(inputs[position(at, 2, 3)] + recurrent_part[at]) + update * h[at];
    }
  }

  void step_lstm(const Reals& sums, State& state) const {
    for (int64_t at = 0; at < std::ssize(state.h); ++at) {
      double& c = state.c[at];
      const auto gate = [&](int64_t index) {
        const double peephole = peepholes_[index * hidden_ + at % hidden_];
        return f(sums[position(at, index, 4)] + (peephole == 0 ? 0 : peephole * c));
      };
      const double input = gate(0);
      const double forget = op_.input_forget ? 1 - input : gate(2);
      c = forget * c + input * g(sums[position(at, 3, 4)]);
      state.h[at] = gate(1) * activations_[2](c);  // ONNX Runtime does not clip the cell state either
    }
  }

  const Recurrent& op_;
  int64_t batch_;
  int64_t hidden_;
  std::span<const GateActivation> activations_;
  Projection from_input_;
  Projection from_state_;    // all gates but GRU's candidate
  Projection to_candidate_;  // GRU's candidate, which is separate because it depends on the reset gate
  Reals peepholes_;
};

Ints read_lengths(const Eval& c, int64_t steps, int64_t batch) {
  if (!c.has_input(Recurrent::kLengths)) return Ints(affordable<int64_t>(batch), steps);
  Ints lengths = c.input(Recurrent::kLengths).ints();
  for (const int64_t length : lengths) {
    require(length >= 0 && length <= steps, "'sequence_lens' has {}, which is outside [0, {}]", length,
            steps);
  }
  return lengths;
}

}  // namespace

void Recurrent::eval(Eval& c) const {
  const auto switch_layout = [&](const Tensor& t) { return batch_first ? transpose(t, {1, 0, 2}) : t; };
  const Tensor x = switch_layout(c.input(kX));
  const int64_t steps = x.dim(0);
  const int64_t batch = x.dim(1);
  const int64_t hidden = hidden_size.constant().value();
  const int64_t directions = direction_count();
  const Ints lengths = read_lengths(c, steps, batch);
  const Ints y_shape = {steps, directions, batch, hidden};
  const Ints state_shape = {directions, batch, hidden};

  // As in ONNX Runtime, outputs past the end of a sequence are zero, and so is the final state of an empty
  // sequence.
  Reals y(affordable<double>(element_count(y_shape)));
  State last = {Reals(affordable<double>(element_count(state_shape))), Reals(element_count(state_shape))};
  for (int64_t index = 0; index < directions && !y.empty(); ++index) {
    const auto initial = [&](size_t input) {
      if (!c.has_input(input)) return Reals(batch * hidden);
      return narrow(switch_layout(c.input(input)), 0, index, 1).as<double>().copy();
    };
    const DirectionCell direction_cell(*this, c, index, batch);
    const int64_t longest = std::ranges::max(lengths);
    const Reals inputs = direction_cell.input_terms(narrow(x, 0, 0, longest));
    const int64_t width = gate_count() * hidden;
    State state = {initial(kInitialH), initial(kInitialC)};
    Reals terms(batch * width);
    for (int64_t done = 0; done < longest; ++done) {
      spend_work(kWorkOfAStep / 4 + times(terms.size()));
      // Backwards, each sequence starts at its own end.
      const auto time_of = [&](int64_t row) {
        return runs_backwards(index) ? lengths[row] - 1 - done : done;
      };
      for (int64_t row = 0; row < batch; ++row) {
        if (done < lengths[row])
          std::copy_n(&inputs[(time_of(row) * batch + row) * width], width, &terms[row * width]);
      }
      const State next = direction_cell.step(terms, state);
      for (int64_t at = 0; at < batch * hidden; ++at) {
        const int64_t own = index * batch * hidden + at;
        if (done >= lengths[at / hidden]) {
          state.h[at] = clears_ended_states ? 0 : last.h[own];
          continue;
        }
        y[time_of(at / hidden) * directions * batch * hidden + own] = next.h[at];
        last.h[own] = state.h[at] = next.h[at];
        last.c[own] = state.c[at] = next.c[at];
      }
    }
  }

  const Tensor sequence = Tensor::of(y_shape, std::move(y));
  c.set(0, batch_first ? transpose(sequence, {2, 0, 1, 3}) : sequence);
  c.set(1, switch_layout(Tensor::of(state_shape, std::move(last.h))));
  c.set(2, switch_layout(Tensor::of(state_shape, std::move(last.c))));
}

}  // namespace nnferry
