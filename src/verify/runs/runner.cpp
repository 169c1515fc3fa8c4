#include "verify/runs/runner.h"

#include <algorithm>

#include "base/codes.h"
#include "base/files/mapped_file.h"
#include "ops/core/registry.h"

namespace nnferry {
namespace {

constexpr double kMaxKeptElements = 1 << 22;  // of the inputs of bodies

// The cost of keeping one set of a body's inputs: its elements, plus a fixed amount for running the body on
// it.
double work_weight_of(std::span<const Datum> data) {
  double weight = kWorkOfAStep;
  for (const Datum& datum : data) {
    if (datum.kind() == Kind::kTensor) weight += static_cast<double>(datum.tensor().size());
  }
  return weight;
}

}  // namespace

bool is_random(const Node& node) {
  const Operator* op = node.schema != nullptr ? find_operator(node.schema) : nullptr;
  if (op == nullptr || !op->traits.random) return false;
  if (!node.is("Dropout")) return true;
  const Value* training = node.input(2);
  if (training == nullptr) return false;
  const std::optional<Tensor>& constant = training->fact.constant;
  return !constant || constant->ints() != Ints{0};
}

Problem random_node(const Node& node) {
  return {node.place(), "it is random, so the outputs differ from run to run", {}, Code::kRandom};
}

void release_weights(const Bindings& operands) {
  constexpr int64_t kLargeWeight = 1 << 16;
  for (const auto& [value, datum] : operands) {
    const bool is_weight =
        value->has_initializer() && datum.kind() == Kind::kTensor && datum.dtype() != DType::kString;
    if (is_weight && datum.tensor().size() > kLargeWeight) release_pages(datum.tensor().raw());
  }
}

Evaluation Runner::evaluate(const Node& node, Bindings operands, const Editor& edit) {
  Evaluation result = {&node, std::move(operands), std::vector<Datum>(node.outputs().size())};
  if (std::ranges::any_of(result.operands, [](const auto& operand) { return operand.second.omitted(); }))
    return result;
  result.random = is_random(node);

  const std::vector<const Graph*> own_bodies = bodies_of(node);
  double kept = 0;
  Watchers watchers;
  watchers.after_node = [&](const Node& inner, std::span<Datum> outputs) {
    result.random = result.random || is_random(inner);
    if (edit) edit(inner, outputs);
  };
  watchers.before_body = [&](const Graph& body, std::span<const Datum> inputs) {
    if (follows_real_inputs) entered_.insert(&body);
    if (std::ranges::count(own_bodies, &body) == 0) return;
    result.has_every_entry = kept < kMaxKeptElements;
    if (result.has_every_entry) result.entries.push_back({&body, {inputs.begin(), inputs.end()}});
    kept += work_weight_of(inputs);
  };

  const WorkBudget budget = WorkBudget::for_one_node();
  try {
    const auto value_of = [&](const Value* value) { return result.operands.at(value); };
    result.outputs = interpreter_.run_node(node, value_of, watchers);
    if (edit) edit(node, result.outputs);
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::kUnsupported) throw;
    result.obstacle = error.problems().front();
    if (rejects_unsupported_operands && result.obstacle->code != Code::kUnknownOperator) throw;
  } catch (const TooCostly& costly) {
    // Report the outer node, since it is arbitrary at which node of a body the budget ran out.
    throw TooCostly(costly.problem().at(node.place()));
  }
  work_ += budget.spent();
  return result;
}

}  // namespace nnferry
