// DynamicQuantizeLSTM, with the same rounding: a Scan, or its steps one by one if they are few.

#include "ops/tensor/movement.h"
#include "opset/rules.h"
#include "opset/shared/axes.h"
#include "opset/shared/gates.h"
#include "opset/shared/indices.h"
#include "opset/shared/unroll.h"

namespace nnferry::opset {
namespace {

constexpr int64_t kMostUnrolledSteps = 4;

// One direction's weights.
struct QuantizedMatrix {
  Term values;
  Term scale;
  Term zero_point;

  static QuantizedMatrix of(Rewrite& r, const Gates& gates, int64_t direction, const std::string& name) {
    const auto stored = [&] {
      const Tensor all = r.tensor(name).value();
      return r.term(r.constant(narrow(all, 0, direction, 1).reshaped({all.dim(1), all.dim(2)})));
    };
    return {r.is_known(name) ? stored() : gates.own(name), gates.own(name + "_scale"),
            gates.own(name + "_zero_point")};
  }

  Term times(Term rows) const {
    Builder& b = rows.builder();
    const Values quantized = b.op_with_outputs(3, "DynamicQuantizeLinear", {rows});
    const Term sums = Term(b, quantized[0]).apply("MatMulInteger", {values, quantized[2], zero_point});
    return sums.cast(DType::kFloat) * (Term(b, quantized[1]) * scale);
  }
};

// One direction, which always runs forwards: the caller reverses the sequences.
struct QuantizedPass {
  // `kFactor` is what the weights multiply. For a sequence that has ended, that is zero if the node has the
  // output Y, and else its last h. `kLast` exists only if the sequences have lengths.
  enum State : size_t { kFactor, kMemory, kLast };
  using Terms = std::vector<Term>;

  Rewrite& r;
  const Gates& gates;
  QuantizedMatrix recurrence;

  // `inputs` are the input's terms and, with lengths, whether each sequence goes on. Returns the next state
  // and then the output.
  Terms step(const Terms& state, const Terms& inputs) const {
    const Terms next = gates.lstm(inputs[0] + recurrence.times(state[kFactor]), state[kMemory]);
    if (inputs.size() == 1) return {next[0], next[1], next[0].apply("Identity")};
    const Term goes_on = inputs[1];
    const Term output = where(goes_on, next[0], next[0].like(0));
    const Term last = where(goes_on, next[0], state[kLast]);
    const Term factor = (r.node().output(0) != nullptr ? output : last).apply("Identity");
    return {factor, where(goes_on, next[1], state[kMemory]), last, output};
  }

  // These two return the last state and then the outputs of all steps.
  Terms unrolled(Terms state, const Terms& sequences) const {
    const int64_t steps = sequences[0].fixed_size(0);
    if (steps == 0) unsupported("it takes no step");
    require_few_steps(steps);
    Terms outputs;
    for (int64_t time = 0; time < steps; ++time) {
      Terms inputs;
      for (const Term sequence : sequences) inputs.push_back(sequence.gather(0, index_constant(r, time)));
      state = step(state, inputs);
      outputs.push_back(state.back());
      state.pop_back();
    }
    state.push_back(stack(outputs, 0));
    return state;
  }

  Terms scanned(const Terms& state, const Terms& sequences) const {
    const auto body = r.subgraph("step", [&](Builder& b) {
      const auto input = [&](const char* name, Term like, int64_t first_axis) {
        const Fact fact = Fact::tensor(like.dtype(), part_of(like.shape(), first_axis, like.rank()));
        return Term(b, b.input(r.graph().fresh_name(name), fact));
      };
      Terms before;
      Terms inputs;
      for (const Term part : state) before.push_back(input("state", part, 0));
      for (const Term sequence : sequences) inputs.push_back(input("input", sequence, 1));
      const Terms results = step(before, inputs);
      return Values(results.begin(), results.end());
    });
    Values operands(state.begin(), state.end());
    operands.insert(operands.end(), sequences.begin(), sequences.end());
    Terms results;
    for (Value* output : r.op_with_outputs(state.size() + 1, "Scan", operands,
                                           {{"body", body}, {"num_scan_inputs", std::ssize(sequences)}}))
      results.push_back(r.term(output));
    return results;
  }

  Terms run(const Terms& state, const Terms& sequences) const {
    const bool is_short = sequences[0].dim(0).constant().value_or(INT64_MAX) <= kMostUnrolledSteps;
    return is_short || !r.target().has("Scan") ? unrolled(state, sequences) : scanned(state, sequences);
  }
};

Term each_sequence_reversed(Rewrite& r, Term sequences) {
  if (!r.has("sequence_lens")) return sequences.slice(0, -1, INT64_MIN, -1);
  const Term lengths = r.input("sequence_lens").cast(DType::kInt64);
  // ONNX Runtime's ReverseSequence takes no length of 0.
  return sequences.apply("ReverseSequence", {at_least(lengths, lengths.like(1))},
                         {{"time_axis", 0}, {"batch_axis", 1}});
}

// Y, Y_h and Y_c without the axis of the directions.
std::vector<Term> quantized_direction(Rewrite& r, int64_t direction, bool backwards) {
  const int64_t hidden = r.input("R").fixed_size(1);
  const Gates gates(r, direction, hidden, kLstmActivations);
  Term x = r.input("X");
  const Term zeros = size_list(r, {x.size(1), hidden}).apply("ConstantOfShape");
  const auto initial = [&](std::string_view name) { return r.has(name) ? gates.own(name) : zeros; };
  std::vector<Term> state = {initial("initial_h"), initial("initial_c")};
  std::vector<Term> sequences;
  std::optional<Term> lengths = r.optional_input("sequence_lens");
  if (lengths) {
    lengths = lengths->cast(DType::kFloat).unsqueeze({1});
    const Term steps = positions(x.size(0)).cast(DType::kFloat).unsqueeze({1, 2});
    state.push_back(zeros);
    sequences.push_back(steps < *lengths);
    // Steps after the longest sequence do not count towards the input's range.
    x = where(steps < lengths->apply("ReduceMax"), x, x.like(0));
  }

  Term terms = QuantizedMatrix::of(r, gates, direction, "W").times(x);
  if (r.has("B")) terms = terms + (gates.part(gates.own("B"), 0, 4) + gates.part(gates.own("B"), 4, 8));
  sequences.insert(sequences.begin(), backwards ? each_sequence_reversed(r, terms) : terms);
  const std::vector<Term> results =
      QuantizedPass{r, gates, QuantizedMatrix::of(r, gates, direction, "R")}.run(state, sequences);
  const Term y = backwards ? each_sequence_reversed(r, results.back()) : results.back();
  const Term memory = results[QuantizedPass::kMemory];
  if (!lengths) return {y, results[QuantizedPass::kFactor], memory};
  return {y, results[QuantizedPass::kLast], where(*lengths > 0, memory, memory.like(0))};
}

Values dynamic_quantize_lstm(Rewrite& r) {
  std::vector<std::vector<Term>> directions = {quantized_direction(r, 0, r.text("direction") == "reverse")};
  if (r.text("direction") == "bidirectional") directions.push_back(quantized_direction(r, 1, true));
  Values outputs(r.node().outputs().size());
  for (size_t output = 0; output < outputs.size(); ++output) {
    std::vector<Term> parts;
    for (const std::vector<Term>& own : directions) parts.push_back(own[output]);
    if (r.node().output(output) != nullptr) outputs[output] = stack(parts, output == 0 ? 1 : 0);
  }
  return outputs;
}

constexpr Decomposition kQuantizedLstmDecompositions[] = {
    {"DynamicQuantizeLSTM", dynamic_quantize_lstm, "com.microsoft"},
};

}  // namespace

Decompositions quantized_lstm_decompositions() { return kQuantizedLstmDecompositions; }

}  // namespace nnferry::opset
