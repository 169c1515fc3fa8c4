// Inlines an If with a constant condition, and unrolls a Loop or Scan with a known number of iterations.

#include <algorithm>

#include "opset/rules.h"
#include "opset/shared/axes.h"
#include "opset/shared/indices.h"
#include "opset/shared/unroll.h"

namespace nnferry::opset {
namespace {

Values taken_branch(Rewrite& r) {
  return inlined(r, r.node(), r.flag("cond") ? "then_branch" : "else_branch", {});
}

// The state while unrolling: the loop-carried values, and the slices collected for each scan output.
struct Unrolling {
  Values carried;
  std::vector<std::vector<Term>> slices;

  void take(Rewrite& r, std::span<Value* const> results) {
    std::ranges::copy(results.first(carried.size()), carried.begin());
    slices.resize(results.size() - carried.size());
    for (size_t i = 0; i < slices.size(); ++i) slices[i].push_back(r.term(results[carried.size() + i]));
  }

  Values outputs(Rewrite& r, const Ints& axes = {}) const {
    if (carried.size() + slices.size() < r.node().outputs().size())
      unsupported("it takes no step, so its scan outputs have no shape");
    Values all = carried;
    for (size_t i = 0; i < slices.size(); ++i) all.push_back(stack(slices[i], axes.empty() ? 0 : axes[i]));
    return all;
  }
};

bool goes_on(const Value& condition) {
  if (!condition.fact.constant) unsupported("only a run can tell when the loop ends");
  return condition.fact.constant->item<int64_t>() != 0;
}

Values unrolled_loop(Rewrite& r) {
  const std::span<Value* const> inputs = r.node().inputs();
  Unrolling loop = {Values(inputs.begin() + std::min<size_t>(2, inputs.size()), inputs.end())};
  const int64_t limit = r.integer("M", INT64_MAX);
  const bool has_condition = r.has("cond");
  Value* condition = has_condition ? inputs[1] : r.scalar(1, DType::kBool);
  for (int64_t step = 0; step < limit && (!has_condition || goes_on(*condition)); ++step) {
    require_few_steps(step + 1);
    Values arguments = {index_constant(r, step), condition};
    arguments.insert(arguments.end(), loop.carried.begin(), loop.carried.end());
    const Values results = inlined(r, r.node(), "body", arguments);
    condition = results.front();
    loop.take(r, std::span(results).subspan(1));
  }
  return loop.outputs(r);
}

Values unrolled_scan(Rewrite& r) {
  const std::span<Value* const> inputs = r.node().inputs();
  const int64_t scanned = r.integer("num_scan_inputs");
  Unrolling scan = {Values(inputs.begin(), inputs.end() - scanned)};
  const size_t states = scan.carried.size();
  const auto entry = [&](std::string_view list, size_t i) { return r.has(list) ? r.integers(list)[i] : 0; };

  const int64_t steps = r.input(states).fixed_size(entry("scan_input_axes", 0));
  require_few_steps(steps);
  for (int64_t step = 0; step < steps; ++step) {
    Values arguments = scan.carried;
    for (int64_t i = 0; i < scanned; ++i) {
      const int64_t position = entry("scan_input_directions", i) == 1 ? steps - 1 - step : step;
      arguments.push_back(
          r.input(states + i).gather(entry("scan_input_axes", i), index_constant(r, position)));
    }
    scan.take(r, inlined(r, r.node(), "body", arguments));
  }
  for (size_t i = 0; i < scan.slices.size(); ++i) {
    if (entry("scan_output_directions", i) == 1) std::ranges::reverse(scan.slices[i]);
  }
  return scan.outputs(r, r.integers("scan_output_axes"));
}

constexpr Decomposition kControlFlowDecompositions[] = {
    {"If", taken_branch},
    {"Loop", unrolled_loop},
    {"Scan", unrolled_scan},
};

}  // namespace

Decompositions control_flow_decompositions() { return kControlFlowDecompositions; }

}  // namespace nnferry::opset
