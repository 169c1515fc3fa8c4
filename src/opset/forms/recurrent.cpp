// RNN, GRU and LSTM restated without unrolling them, which would take some twenty nodes for each step.

#include <algorithm>
#include <vector>

#include "opset/forms/forms.h"
#include "opset/forms/reshaping.h"
#include "opset/shared/indices.h"

namespace nnferry::opset {
namespace {

// Positions among the inputs. Only LSTM has the second state, and peepholes after it.
constexpr size_t kSequenceLengths = 4;
constexpr size_t kFirstState = 5;

bool runs_forward(Rewrite& r) { return r.text("direction") == "forward"; }

// More runtimes are right on a Gather than on a Slice that steps backwards.
Term reversed_in_time(Term x) {
  const std::optional<int64_t> steps = x.dim(0).constant();
  if (!steps || *steps > kMaxListedPositions) return x.slice(0, -1, INT64_MIN, -1);
  Ints order = iota(*steps);
  std::ranges::reverse(order);
  return x.gather(0, x.builder().ints(order));
}

// The outputs of one direction, from a layer that runs forward.
std::vector<Term> one_direction(Rewrite& r, int64_t direction, bool runs_backwards) {
  Values inputs = inputs_of(r.node());
  for (size_t position = 1; position < inputs.size(); ++position) {
    if (inputs[position] != nullptr) inputs[position] = r.input(position).slice(0, direction, direction + 1);
  }
  if (runs_backwards) inputs[0] = reversed_in_time(r.input(0));
  Attributes attributes = attributes_without(r.node(), {"direction"});
  if (const std::vector<std::string> names = r.texts("activations");
      r.node().attribute("activations") != nullptr) {
    const int64_t count = std::ssize(names) / r.input("W").fixed_size(0);
    const auto first = names.begin() + direction * count;
    attributes = with_attribute(attributes, {"activations", std::vector(first, first + count)});
  }
  std::vector<Term> outputs;
  for (Value* output : r.repeat(r.node(), inputs, attributes)) outputs.push_back(r.term(output));
  if (runs_backwards && r.wants(0)) outputs[0] = reversed_in_time(outputs[0]);
  return outputs;
}

}  // namespace

Values with_initial_state(Rewrite& r) {
  only_if(runs_forward(r) && !r.flag("layout"));
  const Term x = r.input(0);
  const Ints sizes = {1, x.fixed_size(1), r.input("R").fixed_size(2)};
  const size_t end = kFirstState + (r.node().is("LSTM") ? 2 : 1);
  Values inputs = inputs_of(r.node());
  inputs.resize(std::max(inputs.size(), end));
  for (size_t position = kFirstState; position < end; ++position) {
    if (inputs[position] == nullptr) inputs[position] = r.constant(Tensor::zeros(x.dtype(), sizes));
  }
  only_if(!std::ranges::equal(inputs, r.node().inputs()));
  return r.repeat(r.node(), inputs);
}

// The last hidden state is the last step of the sequence.
Values with_state_from_sequence(Rewrite& r) {
  const Node& node = r.node();
  only_if(runs_forward(r) && !r.flag("layout") && node.input(kSequenceLengths) == nullptr);
  only_if(node.output(1) != nullptr && !r.wants(2));
  const Term sequence = r.input(0).apply(node.op_type, Values(node.inputs().begin() + 1, node.inputs().end()),
                                         node.attributes());
  if (!r.wants(1)) return {sequence};
  return {sequence, reshaped_to(sequence.slice(0, -1, INT64_MAX), Builder::shape(node.output(1)))};
}

Values by_forward_layers(Rewrite& r) {
  only_if(!runs_forward(r) && !r.flag("layout") && r.node().input(kSequenceLengths) == nullptr);
  only_if(!r.has("activation_alpha") && !r.has("activation_beta"));
  const bool is_reverse = r.text("direction") == "reverse";
  std::vector<std::vector<Term>> directions = {one_direction(r, 0, is_reverse)};
  if (!is_reverse) directions.push_back(one_direction(r, 1, /*runs_backwards=*/true));
  Values outputs(r.node().outputs().size());
  for (size_t position = 0; position < outputs.size(); ++position) {
    if (!r.wants(position)) continue;
    std::vector<Term> parts;
    for (const std::vector<Term>& direction : directions) parts.push_back(direction[position]);
    outputs[position] = concat(parts, position == 0 ? 1 : 0);
  }
  return outputs;
}

}  // namespace nnferry::opset
