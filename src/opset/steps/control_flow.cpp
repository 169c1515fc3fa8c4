// If, Loop and Scan.

#include <algorithm>

#include "ir/clone.h"
#include "ops/control/iteration.h"
#include "ops/control/merge_facts.h"
#include "opset/rules.h"
#include "opset/shared/axes.h"

namespace nnferry::opset {
namespace {

const Graph& subgraph(const Rewrite& r, std::string_view name) {
  const Attribute& attribute = *r.node().attribute(name);
  if (attribute.graphs.empty()) unsupported("'{}' is set by the function's caller", name);
  return *attribute.graphs.front();
}

Attribute copy_of_body(const Rewrite& r, Graph& parent) {
  return Cloner().copy_attribute(*r.node().attribute("body"), parent);
}

// If-1 requires its branches to declare the same shapes. At run time the taken branch decides the shape, so
// comparing the declarations is enough.
bool are_declared_alike(const Dim& a, const Dim& b) {
  return a == b || (!a.has_unknown() && !b.has_unknown() && a.text() == b.text());
}

void require_branches_of_one_shape(Rewrite& r) {
  for (size_t position = 0; position < r.node().outputs().size(); ++position) {
    const Fact& then = subgraph(r, "then_branch").output(position)->fact;
    const Fact& otherwise = subgraph(r, "else_branch").output(position)->fact;
    if (then.shape && otherwise.shape &&
        std::ranges::equal(*then.shape, *otherwise.shape, are_declared_alike))
      continue;
    unsupported("before opset 11 both branches must give one shape, but these give {} and {}", then.text(),
                otherwise.text());
  }
}

// Loop-1 needs at least one loop-carried value, so a dummy is added.
void add_dummy_carried_value(Rewrite& r) {
  if (r.node().inputs().size() > 2) return;
  Value* idle = r.scalar(0, DType::kFloat);
  const Attribute body = copy_of_body(r, r.graph());
  Graph& graph = *body.graphs.at(0);
  const std::vector<Port> scanned(graph.outputs().begin() + 1, graph.outputs().end());
  while (graph.outputs().size() > 1) graph.remove_output(graph.outputs().size() - 1);
  Builder inner(r.model(), graph, r.opset());
  inner.output(inner.input("idle", idle->fact.without_contents()));
  for (const Port& port : scanned) graph.add_output(port.value, port.declared);

  const Values outputs =
      r.op_with_outputs(scanned.size() + 1, "Loop", {r.node().input(0), r.node().input(1), idle}, {body});
  r.replace_with({outputs.begin() + 1, outputs.end()});
}

// Whether the Loop's input at `position` is a sequence that starts empty, and to which each iteration only
// appends one item of the same shape.
bool is_only_appended_to(const Rewrite& r, size_t position) {
  const Fact& initial = r.node().input(position)->fact;
  if (initial.kind != Kind::kSequence || length_of(initial) != 0) return false;
  const Graph& body = subgraph(r, "body");
  const Value* before = body.input(position);
  const Value* after = body.output(position - 1);
  const Node* append = after->producer();
  if (append == nullptr || !append->is("SequenceInsert") || append->input(0) != before ||
      append->input(2) != nullptr)
    return false;
  const auto is_after = [&](const Port& port) { return port.value == after; };
  const std::optional<Shape>& item = append->input(1)->fact.shape;
  return before->uses().size() == 1 && !before->is_output() && after->uses().empty() &&
         std::ranges::count_if(body.outputs(), is_after) == 1 && item &&
         std::ranges::none_of(*item, &Dim::has_unknown);
}

// Loop-11 cannot carry sequences. A sequence that only collects items becomes a scan output followed by
// SplitToSequence.
void appends_to_scan_outputs(Rewrite& r) {
  Values inputs(r.node().inputs().begin(), r.node().inputs().end());
  Ints collected;  // their output positions, in descending order
  for (size_t position = inputs.size(); position-- > 2;) {
    if (is_only_appended_to(r, position)) collected.push_back(static_cast<int64_t>(position) - 2);
  }
  if (collected.empty()) return;

  const Attribute body = copy_of_body(r, r.graph());
  Graph& graph = *body.graphs.front();
  for (const int64_t output : collected) {
    Node& append = *graph.output(output + 1)->producer();
    Builder(r.model(), graph, r.opset()).output(append.input(1));
    graph.remove_output(output + 1);
    graph.erase(append);
    graph.remove_input(output + 2);
    inputs.erase(inputs.begin() + output + 2);
  }
  Values outputs = r.op_with_outputs(r.node().outputs().size(), "Loop", inputs, {body});
  for (auto output = collected.rbegin(); output != collected.rend(); ++output) {
    Value* items = r.op("SplitToSequence", {outputs.back()}, {{"keepdims", 0}});
    outputs.pop_back();
    outputs.insert(outputs.begin() + *output, items);
  }
  r.replace_with(outputs);
}

// Scans one entry of Scan-8's batch. `row` holds its states and its scan inputs.
Values scan_row(Rewrite& r, Builder& b, Values row, std::optional<Term> length) {
  const int64_t scanned = r.integer("num_scan_inputs");
  const size_t states = row.size() - scanned;
  const Term first_scanned(b, row[states]);
  for (size_t i = states; length && i < row.size(); ++i) row[i] = Term(b, row[i]).slice(0, 0, *length);

  Attributes attributes = {copy_of_body(r, b.graph()), {"num_scan_inputs", scanned}};
  if (r.has("directions")) attributes.emplace_back("scan_input_directions", r.integers("directions"));
  Values results = b.op_with_outputs(r.node().outputs().size(), "Scan", row, attributes);
  for (size_t i = states; length && i < results.size(); ++i) {
    const Term pads = size_list(b, {0, first_scanned.size(0) - *length});
    results[i] = b.op("Pad", {results[i], pads, nullptr, b.ints({0})});
  }
  return results;
}

// Scan-9 has no batch axis, so an outer Scan iterates over the batch.
void without_batch_axis(Rewrite& r) {
  Values batches(r.node().inputs().begin() + 1, r.node().inputs().end());
  const std::optional<Term> lengths = r.optional_input("sequence_lens");
  if (lengths) batches.push_back(*lengths);
  const auto rows = r.subgraph("batch", [&](Builder& b) {
    Values row;
    for (const Value* batch : batches) row.push_back(b.input("row", unstacked(batch->fact, 0)));
    if (!lengths) return scan_row(r, b, row, std::nullopt);
    return scan_row(r, b, {row.begin(), row.end() - 1}, Term(b, row.back()).unsqueeze({0}));
  });
  r.replace_with(r.op_with_outputs(r.node().outputs().size(), "Scan", batches,
                                   {{"body", rows}, {"num_scan_inputs", batches.size()}}));
}

size_t state_count(const Rewrite& r) { return r.node().inputs().size() - r.integer("num_scan_inputs"); }

void with_batch_axis(Rewrite& r) {
  const size_t states = state_count(r);
  const Ints input_axes = r.integers("scan_input_axes");
  const Ints output_axes = r.integers("scan_output_axes");
  if (std::ranges::count(r.integers("scan_output_directions"), 1) > 0)
    unsupported("before opset 9, Scan cannot write an output backwards");
  if (r.has("scan_input_directions")) r.set({"directions", r.integers("scan_input_directions")});
  for (const char* name :
       {"scan_input_axes", "scan_output_axes", "scan_input_directions", "scan_output_directions"})
    r.drop(name);

  Values inputs = {nullptr};
  for (size_t i = 0; i < r.node().inputs().size(); ++i) {
    const int64_t axis = i < states || input_axes.empty() ? 0 : input_axes[i - states];
    inputs.push_back(move_axis(r.input(i), axis, 0).unsqueeze({0}));
  }
  r.set_inputs(inputs);
  Values outputs = r.stepped();
  for (size_t i = 0; i < outputs.size(); ++i) {
    const int64_t axis = i < states || output_axes.empty() ? 0 : output_axes[i - states];
    if (outputs[i] != nullptr) outputs[i] = move_axis(r.term(outputs[i]).squeeze({0}), 0, axis);
  }
  r.replace_with(outputs);
}

void scan_axes_from_front(Rewrite& r) {
  const size_t states = state_count(r);
  Ints input_axes = r.integers("scan_input_axes");
  for (size_t i = 0; i < input_axes.size(); ++i) {
    if (input_axes[i] < 0) input_axes[i] += r.input(states + i).rank();
  }
  if (!input_axes.empty()) r.set({"scan_input_axes", input_axes});

  Ints output_axes = r.integers("scan_output_axes");
  for (size_t i = 0; i < output_axes.size(); ++i) {
    if (output_axes[i] < 0) output_axes[i] += Builder::rank(subgraph(r, "body").output(states + i)) + 1;
  }
  if (!output_axes.empty()) r.set({"scan_output_axes", output_axes});
}

constexpr Step kControlFlowSteps[] = {
    {"If", 11, nullptr, require_branches_of_one_shape}, {"Loop", 11, nullptr, add_dummy_carried_value},
    {"Loop", 13, nullptr, appends_to_scan_outputs},     retyped("Loop", 16),
    {"Scan", 9, without_batch_axis, with_batch_axis},   {"Scan", 11, nullptr, scan_axes_from_front},
};

}  // namespace

Steps control_flow_steps() { return kControlFlowSteps; }

}  // namespace nnferry::opset
