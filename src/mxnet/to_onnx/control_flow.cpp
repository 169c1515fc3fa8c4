#include <algorithm>
#include <string>
#include <string_view>

#include "base/text.h"
#include "mxnet/to_onnx/shared/axes.h"
#include "mxnet/to_onnx/shared/subgraphs.h"
#include "mxnet/to_onnx/translation.h"
#include "rewrite/term.h"

namespace nnferry::mxnet {
namespace {

Ints read_locations(MxNode& n, std::string_view name, size_t count) {
  const Ints locations = n.tuple(name);
  for (const int64_t location : locations) {
    require(location >= 0 && location < static_cast<int64_t>(count), "{} has {}; it must lie in [0, {})",
            name, location, count);
  }
  return locations;
}

Values values_at(const Values& values, const Ints& locations) {
  Values result;
  for (const int64_t location : locations) result.push_back(values[location]);
  return result;
}

// MXNet's loops list their per-step outputs before their states, and ONNX's after them.
Values rotated(Values values, size_t first) {
  std::rotate(values.begin(), values.begin() + static_cast<std::ptrdiff_t>(first), values.end());
  return values;
}

size_t read_output_count(MxNode& n, size_t subgraph) {
  n.ignore({"num_args"});
  const size_t count = subgraph_of(n.node(), subgraph).heads.size();
  require(n.integer("num_outputs") == static_cast<int64_t>(count), "num_outputs is {}; its subgraph has {}",
          n.integer("num_outputs"), count);
  return count;
}

size_t read_step_output_count(MxNode& n, size_t outputs, size_t states) {
  require(states <= outputs && n.integer("num_out_data") == static_cast<int64_t>(outputs - states),
          "num_out_data is {}; its subgraph has {} for {}", n.integer("num_out_data"),
          counted(static_cast<int64_t>(outputs), "output"), counted(static_cast<int64_t>(states), "state"));
  return outputs - states;
}

// Translates subgraph 0, the condition, and returns its single element as a bool scalar.
Value* predicate(Builder& b, MxNode& n, const Values& inputs) {
  const Ints locations = read_locations(n, "cond_input_locs", inputs.size());
  const Term result(b, translate_subgraph(b, n, 0, values_at(inputs, locations)).front());
  return result.cast(DType::kBool).squeeze(iota(result.rank()));
}

Value* step_of(Builder& body, const Value* sequence, bool has_scalars) {
  const Shape& shape = Builder::shape(sequence);
  require(!shape.empty(), "it cannot step through the scalar {}", quote(sequence->name()));
  const Term step(body, body.input("step", Fact::tensor(Builder::dtype(sequence),
                                                        Shape(shape.begin() + 1, shape.end()))));
  return step.rank() == 0 && !has_scalars ? step.unsqueeze({0}) : step;
}

// _foreach becomes Scan. Its inputs are the sequences, the states, and then the values that the body
// captures.
NodeOutputs for_each(Builder& b, MxNode& n) {
  const Values inputs = n.inputs();
  const Ints sequences = read_locations(n, "in_data_locs", inputs.size());
  const Ints states = read_locations(n, "in_state_locs", inputs.size());
  const Ints locations = joined(joined(sequences, states), read_locations(n, "remain_locs", inputs.size()));
  require(!sequences.empty() && std::ranges::is_permutation(locations, iota(std::ssize(inputs))),
          "its *_locs are {}; they must place a sequence, and each of its {} once", to_string(locations),
          counted(std::ssize(inputs), "input"));
  const size_t count = read_output_count(n, 0);
  const size_t step_outputs = read_step_output_count(n, count, states.size());
  const Ints scanned = joined(iota(std::ssize(states), std::ssize(sequences)), iota(std::ssize(sequences)));

  const auto body = b.subgraph("body", [&](Builder& inner) {
    Values variables(inputs.size());
    for (size_t position = 0; position < inputs.size(); ++position)
      variables[locations[position]] = inputs[position];
    for (const int64_t location : states)
      variables[location] = inner.input("state", variables[location]->fact.without_contents());
    for (const int64_t location : sequences)
      variables[location] = step_of(inner, variables[location], n.symbol().numpy_shapes);
    return rotated(translate_subgraph(inner, n, 0, variables), step_outputs);
  });
  const Values outputs = b.op_with_outputs(count, "Scan", values_at(inputs, scanned),
                                           {{"body", body}, {"num_scan_inputs", std::ssize(sequences)}});
  return numbered(rotated(outputs, states.size()));
}

Value* padded_to(Term steps, int64_t limit) {
  Builder& b = steps.builder();
  const auto zeros = [&](int64_t count) { return Term(b, b.ints(Ints(count, 0))); };
  const Term padded = steps.apply(
      "Pad", {size_list(b, {zeros(steps.rank()), limit - steps.size(0), zeros(steps.rank() - 1)})});
  return padded.reshape({limit, zeros(steps.rank() - 1)});
}

NodeOutputs while_loop(Builder& b, MxNode& n) {
  const Values inputs = n.inputs();
  const int64_t limit = n.positive("max_iterations");
  const Ints arguments = read_locations(n, "func_input_locs", inputs.size());
  Ints states = read_locations(n, "func_var_locs", arguments.size());
  for (int64_t& location : states) location = arguments[location];
  const size_t count = read_output_count(n, 1);
  const size_t step_outputs = read_step_output_count(n, count, states.size());

  Values operands = {b.integer(limit), predicate(b, n, inputs)};
  for (const int64_t location : states) operands.push_back(inputs[location]);
  const auto body = b.subgraph("body", [&](Builder& inner) {
    inner.input("iteration", Fact::tensor(DType::kInt64, Shape{}));
    inner.input("condition", Fact::tensor(DType::kBool, Shape{}));
    Values current = inputs;
    for (const int64_t location : states)
      current[location] = inner.input("state", inputs[location]->fact.without_contents());
    Values results = rotated(translate_subgraph(inner, n, 1, values_at(current, arguments)), step_outputs);
    for (size_t state = 0; state < states.size(); ++state) {
      unify(Builder::shape(current[states[state]]), Builder::shape(results[state]),
            "the shapes of a loop variable before and after a step");
      current[states[state]] = results[state];
    }
    results.insert(results.begin(), predicate(inner, n, current));
    return results;
  });

  Values outputs = rotated(b.op_with_outputs(count, "Loop", operands, {{"body", body}}), states.size());
  for (size_t position = 0; position < step_outputs; ++position) {
    n.note("a while loop's rows after its last step are zeros; MXNet leaves them undefined");
    outputs[position] = padded_to({b, outputs[position]}, limit);
  }
  return numbered(outputs);
}

NodeOutputs cond(Builder& b, MxNode& n) {
  const Values inputs = n.inputs();
  const auto branch = [&](size_t index, const std::string& name) {
    read_output_count(n, index);
    const Values arguments = values_at(inputs, read_locations(n, name + "_input_locs", inputs.size()));
    return b.subgraph(name, [&](Builder& inner) { return translate_subgraph(inner, n, index, arguments); });
  };
  Value* condition = predicate(b, n, inputs);
  const Attributes branches = {{"then_branch", branch(1, "then")}, {"else_branch", branch(2, "else")}};
  return numbered(b.op_with_outputs(read_output_count(n, 1), "If", {condition}, branches));
}

}  // namespace

Translations control_flow_translations() {
  return {
      {"_cond", cond},
      {"_foreach", for_each},
      {"_while_loop", while_loop},
  };
}

}  // namespace nnferry::mxnet
