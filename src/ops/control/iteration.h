#pragma once

// What the operators share that run a subgraph again and again.

#include <optional>
#include <span>
#include <vector>

#include "ir/graph.h"
#include "ops/control/merge.h"
#include "ops/core/operator.h"

namespace nnferry {

// For an operator whose `eval(Eval&, Infer&)` infers its outputs itself, when its body does not run.
template <class Op>
constexpr Operator define_iterating(std::string_view name) {
  const auto infer = [](Infer& inference) { Op::read(inference).infer(inference); };
  const auto eval = [](Infer& inference, Eval& evaluation, bool /*infer_first*/) {
    Op::read(inference).eval(evaluation, inference);
  };
  return {name, {.control_flow = true}, infer, eval};
}

void require_output_count(const Graph& subgraph, size_t count);

// Counts the bodies that are being inferred around this one. Each level that infers its body several times
// multiplies the work, so only the outer ones may.
class Nesting {
 public:
  Nesting();
  ~Nesting();
  Nesting(const Nesting&) = delete;
  Nesting& operator=(const Nesting&) = delete;

  int depth() const { return depth_; }  // 0 for the outermost

 private:
  int depth_;
};

// A body, and where among its inputs and outputs the values lie that one iteration hands to the next.
struct Body {
  const Graph& graph;
  size_t carried_count;
  size_t first_carried_input = 0;
  size_t first_carried_output = 0;

  size_t first_scan_output() const { return first_carried_output + carried_count; }
  size_t scan_output_count() const { return graph.outputs().size() - first_scan_output(); }
};

// The facts of a body that hold in every iteration.
class Invariant {
 public:
  // `inputs` are those of the first iteration; the ones that are not carried must hold for all.
  Invariant(Infer& c, const Body& body, std::vector<Fact> inputs);

  // Nothing if no iteration can succeed.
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

// The values of a run between two iterations.
class Iterations {
 public:
  Iterations(const Body& body, std::vector<Datum> initial);

  // Runs the body once, on `inputs` with the carried values put in their place. Returns the outputs that come
  // before the carried ones.
  std::vector<Datum> step(Eval& c, std::vector<Datum> inputs);

  std::vector<Datum> carried;
  std::vector<std::vector<Tensor>> slices;  // of each scan output

 private:
  Body body_;
  std::vector<Kind> kinds_;
};

// A plain value as an optional or the reverse, where `kind` asks for that.
Datum as_kind(Kind kind, Datum value);

// Slices become a tensor along a new axis, and the reverse. The axis may count from the end.
Fact stacked(const Fact& slice, const Dim& count, int64_t axis);
Fact unstacked(const Fact& whole, int64_t axis);
Tensor stack(std::span<const Tensor> slices, int64_t axis);
Tensor slice_at(const Tensor& whole, int64_t axis, int64_t index);

// What is known of a body's output without running it, for a type where inference has found none.
Fact stated_output(const Graph& graph, size_t output);
// A scan output of which no slice was computed. Zero stands for each size that nothing tells.
Tensor without_slices(const Fact& inferred, const Fact& stated);

}  // namespace nnferry
