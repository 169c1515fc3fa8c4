// RNN, GRU and LSTM with a fixed sequence length, unrolled.

#include <algorithm>

#include "ops/tensor/movement.h"
#include "opset/rules.h"
#include "opset/shared/axes.h"
#include "opset/shared/gates.h"
#include "opset/shared/indices.h"
#include "opset/shared/unroll.h"

namespace nnferry::opset {
namespace {

// h, and for LSTM also c; each is [batch, hidden].
using State = std::vector<Term>;

// One direction's cell.
class Cell : private Gates {
 public:
  Cell(Rewrite& r, int64_t direction, int64_t gates, const std::vector<std::string>& default_activations)
      : Gates(r, direction, r.input("R").fixed_size(2), default_activations),
        r_(r),
        direction_(direction),
        gates_(gates),
        hidden_(r.input("R").fixed_size(2)) {
    const bool waits_for_reset = r.node().is("GRU");
    from_state_.push_back(projection("R", 0, waits_for_reset ? 2 : gates, gates));
    if (waits_for_reset) from_state_.push_back(projection("R", 2, 3, gates));
  }

  // The input's contribution to the gates for all time steps at once.
  Term input_terms(Term x) const { return projection("W", 0, gates_, 0)(x); }

  State step(Term inputs, const State& state) const {
    if (r_.node().is("LSTM")) return lstm(inputs + from_state_[0](state[0]), state[1]);
    if (r_.node().is("GRU")) return {gru(inputs, state[0])};
    return {activate(0, inputs + from_state_[0](state[0]))};
  }

 private:
  struct Projection {
    Term matrix;
    std::optional<Term> bias;

    Term operator()(Term rows) const {
      const Term product = rows.apply("MatMul", {matrix});
      return bias ? product + *bias : product;
    }
  };

  Term matrix(std::string_view name, int64_t first_gate, int64_t end_gate) const {
    if (!r_.is_known(name)) return part(own(name).transpose({1, 0}), first_gate, end_gate);
    const Tensor rows = narrow(narrow(*r_.tensor(name), 0, direction_, 1), 1, first_gate * hidden_,
                               (end_gate - first_gate) * hidden_);
    return r_.term(r_.constant(transpose(rows.reshaped({rows.dim(1), rows.dim(2)}), {1, 0})));
  }

  // In 'B', the biases of these weights start after `skipped` gates.
  Projection projection(std::string_view weights, int64_t first_gate, int64_t end_gate,
                        int64_t skipped) const {
    Projection result = {matrix(weights, first_gate, end_gate)};
    if (r_.has("B")) result.bias = part(own("B"), skipped + first_gate, skipped + end_gate);
    return result;
  }

  Term gru(Term inputs, Term h) const {
    const Term recurrent_part = from_state_[0](h);
    const Term both = activate(0, part(inputs, 0, 2) + recurrent_part);
    const Term update = part(both, 0, 1);
    const Term reset = part(both, 1, 2);
    const Term kept = r_.flag("linear_before_reset") ? reset * from_state_[1](h) : from_state_[1](reset * h);
    const Term candidate = activate(1, part(inputs, 2, 3) + kept);
    const Term added = (1 - update) * candidate;
    return added + update * h;
  }

  Rewrite& r_;
  int64_t direction_;
  int64_t gates_;
  int64_t hidden_;
  std::vector<Projection> from_state_;
};

State initial_state(Rewrite& r, int64_t direction) {
  const bool batch_first = r.flag("layout");
  const Term x = r.input("X");
  const auto initial = [&](std::string_view name) {
    if (r.has(name)) return r.input(name).gather(batch_first ? 1 : 0, index_constant(r, direction));
    const Term shape = size_list(r, {x.size(batch_first ? 0 : 1), r.input("R").fixed_size(2)});
    return shape.apply("ConstantOfShape", {}, {{"value", Tensor::zeros(x.dtype(), {1})}});
  };
  return r.node().is("LSTM") ? State{initial("initial_h"), initial("initial_c")}
                             : State{initial("initial_h")};
}

// The outputs of one direction. Past the end of a sequence, the state stays unchanged and the output is zero.
std::vector<Term> run_direction(Rewrite& r, const Cell& cell, State state, bool backwards) {
  const int64_t time_axis = r.flag("layout") ? 1 : 0;
  const int64_t steps = r.input("X").fixed_size(time_axis);
  if (steps == 0) unsupported("it takes no step");
  require_few_steps(steps);
  std::optional<Term> lengths = r.optional_input("sequence_lens");
  if (lengths) lengths = lengths->cast(DType::kFloat).unsqueeze({1});

  const Term inputs = cell.input_terms(r.input("X"));
  const Term zero = inputs.like(0);
  std::vector<Term> outputs;
  for (int64_t done = 0; done < steps; ++done) {
    const int64_t time = backwards ? steps - 1 - done : done;
    State next = cell.step(inputs.gather(time_axis, index_constant(r, time)), state);
    outputs.push_back(next[0]);
    if (lengths) {
      const Term goes_on = *lengths > time;
      outputs.back() = where(goes_on, next[0], zero);
      for (size_t i = 0; i < state.size(); ++i) next[i] = where(goes_on, next[i], state[i]);
    }
    state = next;
  }
  if (backwards) std::ranges::reverse(outputs);
  std::vector<Term> shares = {stack(outputs, time_axis)};
  for (const Term& last : state) shares.push_back(lengths ? where(*lengths > 0, last, zero) : last);
  return shares;
}

Values unrolled(Rewrite& r, int64_t gates, const std::vector<std::string>& default_activations) {
  const int64_t directions = r.text("direction") == "bidirectional" ? 2 : 1;
  std::vector<std::vector<Term>> shares(r.node().outputs().size());
  for (int64_t direction = 0; direction < directions; ++direction) {
    const Cell cell(r, direction, gates, default_activations);
    const bool backwards = direction == 1 || r.text("direction") == "reverse";
    const std::vector<Term> own = run_direction(r, cell, initial_state(r, direction), backwards);
    for (size_t output = 0; output < shares.size(); ++output) shares[output].push_back(own[output]);
  }
  Values outputs;
  for (const std::vector<Term>& parts : shares) {
    const int64_t axis = (outputs.empty() ? 1 : 0) + r.integer("layout");
    outputs.push_back(r.node().output(outputs.size()) != nullptr ? static_cast<Value*>(stack(parts, axis))
                                                                 : nullptr);
  }
  return outputs;
}

Values gru(Rewrite& r) { return unrolled(r, 3, {"Sigmoid", "Tanh"}); }
Values lstm(Rewrite& r) { return unrolled(r, 4, kLstmActivations); }
Values rnn(Rewrite& r) { return unrolled(r, 1, {"Tanh"}); }

constexpr Decomposition kRecurrentDecompositions[] = {
    {"GRU", gru},
    {"LSTM", lstm},
    {"RNN", rnn},
};

}  // namespace

Decompositions recurrent_decompositions() { return kRecurrentDecompositions; }

}  // namespace nnferry::opset
