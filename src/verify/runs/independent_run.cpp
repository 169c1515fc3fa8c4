#include "verify/runs/independent_run.h"

#include <algorithm>
#include <utility>

#include "base/progress.h"
#include "ir/op_types.h"
#include "ir/traversal.h"
#include "ops/core/registry.h"
#include "verify/rounding/int8_activations.h"
#include "verify/rounding/jitter.h"
#include "verify/runs/graph_run.h"

namespace nnferry {
namespace {

// In units of roundoff. Long sums, and approximated functions, are off by more than one operation is.
constexpr double kErrorOfArithmetic = 4;
constexpr double kErrorOfOthers = 16;
// Types of 16 bits are summed in float32, and rounded once.
constexpr double kErrorInFewBits = 1;

// Whether the node only copies or selects elements, and so adds no rounding error.
bool is_exact(const Node& node) {
  const Operator* op = node.schema != nullptr ? find_operator(node.schema) : nullptr;
  return op == nullptr || op->traits.moved_inputs != 0 || op->traits.control_flow ||
         op->traits.is(OpClass::kExact);
}

Datum perturb(const Value& value, const Datum& datum, double error, Perturbation perturbation) {
  const double roundoff = std::max(unit_roundoff(perturbation.precision), unit_roundoff(datum.dtype()));
  const bool has_few_bits = roundoff > unit_roundoff(DType::kFloat);
  // A step of one roundoff would be rounded away in the value's own type.
  const double least_step = 2 * unit_roundoff(datum.dtype());
  const double step = std::max(least_step, (has_few_bits ? kErrorInFewBits : error) * roundoff);
  return jittered(datum, step, perturbation.number, std::hash<std::string>()(value.name()));
}

}  // namespace

const ValueSet& IndependentRun::fixed() {
  if (!fixed_) fixed_ = fixed_values(graph_);
  return *fixed_;
}

std::vector<Datum> IndependentRun::values(Bindings inputs, const Values& wanted) {
  return run(std::move(inputs), wanted, [&](const Node& node, Bindings operands) {
    return runner_.evaluate(node, std::move(operands), edit_);
  });
}

std::vector<Datum> IndependentRun::perturbed_values(Bindings inputs, const Values& wanted,
                                                    Perturbation perturbation) {
  for (auto& [value, datum] : inputs) datum = perturb(*value, datum, kErrorOfArithmetic, perturbation);
  const Editor jitter = [&](const Node& node, std::span<Datum> outputs) {
    const size_t count = is_exact(node) ? 0 : outputs.size();
    const bool is_arithmetic = is_any_of(node, {"Add", "Cast", "Div", "Mul", "Sqrt", "Sub"});
    for (size_t position = 0; position < count; ++position) {
      const Value* output = node.output(position);
      if (output == nullptr || fixed().contains(output)) continue;
      outputs[position] = perturb(*output, outputs[position],
                                  is_arithmetic ? kErrorOfArithmetic : kErrorOfOthers, perturbation);
    }
    if (edit_) edit_(node, outputs);
  };
  const bool followed = std::exchange(runner_.follows_real_inputs, false);
  std::vector<Datum> found(wanted.size());
  try {
    found = run(std::move(inputs), wanted, [&](const Node& node, Bindings operands) {
      if (requantizes(node)) operands = with_jittered_scales(std::move(operands), perturbation.number);
      if (perturbation.rounds_activations && allows_int8_activations(node))
        operands = with_rounded_activations(node, std::move(operands), perturbation.number);
      return runner_.evaluate(node, std::move(operands), jitter);
    });
  } catch (const Error&) {      // NOLINT(bugprone-empty-catch): a failed run explains nothing
  } catch (const TooCostly&) {  // NOLINT(bugprone-empty-catch): likewise
  }
  runner_.follows_real_inputs = followed;
  return found;
}

bool IndependentRun::any_node(Bindings inputs, const std::function<bool(const Evaluation&)>& test) {
  bool holds = false;
  run(std::move(inputs), {}, [&](const Node& node, Bindings operands) {
    Evaluation done = runner_.evaluate(node, std::move(operands), edit_);
    holds = holds || test(done);
    return done;
  });
  return holds;
}

std::vector<Datum> IndependentRun::run(Bindings inputs, const Values& wanted, const Step& step) {
  GraphRun live(graph_, std::move(inputs), wanted);
  Progress progress("verifying", graph_.node_count());
  for (const Node* node : sorted_nodes(graph_)) {
    const Evaluation done = step(*node, live.take_operands(*node));
    for (size_t position = 0; position < done.outputs.size(); ++position) {
      if (const Value* output = node->output(position))
        live.set(output, done.random ? Datum() : done.outputs[position]);
    }
    release_weights(done.operands);
    progress.advance();
  }
  std::vector<Datum> found;
  for (const Value* value : wanted) found.push_back(live.get(value));
  return found;
}

}  // namespace nnferry
