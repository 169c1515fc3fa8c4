#pragma once

// Shared by the operators that run a subgraph repeatedly: Loop, Scan and SequenceMap.

#include <optional>
#include <span>
#include <vector>

#include "ir/graph.h"
#include "ops/control/merge_facts.h"
#include "ops/core/operator.h"

namespace nnferry {

// Like `define`, for an operator with `eval(Eval&, Infer&)`. It needs inference at run time to find the types
// and shapes of its outputs when the body runs zero times.
template <class Op>
constexpr Operator define_iterating(std::string_view name) {
  const auto infer = [](Infer& inference) { Op::read(inference).infer(inference); };
  const auto eval = [](Infer& inference, Eval& evaluation, bool /*infer_first*/) {
    Op::read(inference).eval(evaluation, inference);
  };
  return {name, {.control_flow = true}, infer, eval};
}

void require_output_count(const Graph& subgraph, size_t count);

// Tracks how many enclosing bodies are being inferred. Inferring a body several times multiplies the work at
// each level of nesting, so only the outer levels do that.
class NestingGuard {
 public:
  NestingGuard();
  ~NestingGuard();
  NestingGuard(const NestingGuard&) = delete;
  NestingGuard& operator=(const NestingGuard&) = delete;

  int depth() const { return depth_; }  // 0 for the outermost

 private:
  int depth_;
};

// A loop body, and the positions of the loop-carried values among its inputs and outputs.
struct Body {
  const Graph& graph;
  size_t carried_count;
  size_t first_carried_input = 0;
  size_t first_carried_output = 0;

  size_t first_scan_output() const { return first_carried_output + carried_count; }
  size_t scan_output_count() const { return graph.outputs().size() - first_scan_output(); }
};

// Infers a body repeatedly, widening the facts of the loop-carried values until they hold in every iteration.
class LoopInvariant {
 public:
  // `inputs` describe the first iteration. The facts of inputs that are not loop-carried must hold for all
  // iterations.
  LoopInvariant(Infer& c, const Body& body, std::vector<Fact> inputs);

  // Nullopt if the body is certain to fail.
  const std::optional<std::vector<Fact>>& body_outputs() const { return outputs_; }

  // The carried values after `trips` iterations, then one slice of each scan output.
  std::vector<Fact> results(const Dim& trips) const;

 private:
  bool widen_state();
  Fact final_value(size_t carried, const Dim& trips) const;
  Fact slice(size_t output, const Dim& trips) const;

  Body body_;
  UnknownsMarker marker_;
  std::vector<Fact> first_inputs_;
  std::vector<Fact> inputs_;
  std::optional<std::vector<Fact>> outputs_;
};

// The state of a running loop: its carried values and the scan outputs collected so far.
class LoopState {
 public:
  LoopState(const Body& body, std::vector<Datum> initial);

  // Runs the body once. The carried values are inserted into `inputs`. Returns the outputs that precede the
  // carried ones, which is the condition for Loop and nothing for Scan.
  std::vector<Datum> step(Eval& c, std::vector<Datum> inputs);

  std::vector<Datum> carried;
  std::vector<std::vector<Tensor>> slices;  // of each scan output

 private:
  Body body_;
  std::vector<Kind> kinds_;
};

// Wraps a value in an optional, or unwraps it, so that it has the given kind.
Datum as_kind(Kind kind, Datum value);

// Stacking joins slices along a new axis; `unstacked` and `slice_at` remove that axis. The axis may be
// negative.
Fact stacked(const Fact& slice, const Dim& count, int64_t axis);
Fact unstacked(const Fact& whole, int64_t axis);
Tensor stack(std::span<const Tensor> slices, int64_t axis);
Tensor slice_at(const Tensor& whole, int64_t axis, int64_t index);

// The type and shape of a body's output as last inferred, falling back on what the graph declares.
Fact body_output_fact(const Graph& graph, size_t output);
// The scan output of a loop that ran zero times. Sizes that are neither inferred nor declared become zero.
Tensor empty_scan_output(const Fact& inferred, const Fact& stated);

}  // namespace nnferry
