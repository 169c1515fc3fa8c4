#include "verify/runner.h"

#include <algorithm>

#include "ops/apply.h"
#include "ops/registry.h"

namespace nnferry {
namespace {

constexpr int64_t kWorkOfAStep = 2'000;
constexpr int64_t kMaxWorkOfBodies = 1'000'000'000;
constexpr int64_t kMaxKeptWork = 1 << 22;  // of the inputs of bodies

int64_t work_of(std::span<const Datum> data) {
  int64_t work = kWorkOfAStep;
  for (const Datum& datum : data) {
    if (datum.kind() == Kind::kTensor) work += datum.tensor().size();
  }
  return work;
}

void require_room(const Node& node, const Bindings& operands) {
  if (node.schema == nullptr || !node.subgraphs().empty()) return;
  std::vector<Fact> facts;
  std::vector<const Fact*> inputs;
  facts.reserve(node.inputs().size());
  for (const Value* input : node.inputs())
    inputs.push_back(input != nullptr ? &facts.emplace_back(Fact::of(operands.at(input))) : nullptr);
  for (const Fact& output : infer_node(node, inputs)) {
    if (element_count(output.sizes().value_or(Ints{})) > kMaxVerifiedElements)
      throw TooCostly{fmt::format("{} gives {}, which is too large for memory", node.label(), output.text())};
  }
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

Evaluation Runner::evaluate(const Node& node, Bindings operands) {
  Evaluation result = {&node, std::move(operands), std::vector<Datum>(node.outputs().size())};
  if (std::ranges::any_of(result.operands, [](const auto& operand) { return operand.second.omitted(); }))
    return result;
  result.random = is_random(node);

  const std::vector<const Graph*> own_bodies = bodies_of(node);
  const int64_t most_work = work_ + kMaxWorkOfBodies;
  int64_t kept_work = 0;
  Watchers watchers;
  watchers.after_node = [&](const Node& inner, std::span<const Datum> outputs) {
    result.random = result.random || is_random(inner);
    work_ += work_of(outputs);
  };
  watchers.before_body = [&](const Graph& body, std::span<const Datum> inputs) {
    work_ += kWorkOfAStep;
    if (work_ > most_work) throw TooCostly{node.label() + " did not finish within the budget of work"};
    if (follows_real_inputs) entered_.insert(&body);
    if (std::ranges::count(own_bodies, &body) == 0) return;
    result.has_every_entry = kept_work < kMaxKeptWork;
    if (result.has_every_entry) result.entries.push_back({&body, {inputs.begin(), inputs.end()}});
    kept_work += work_of(inputs);
  };

  try {
    require_room(node, result.operands);
    const auto value_of = [&](const Value* value) { return result.operands.at(value); };
    result.outputs = interpreter_.run_node(node, value_of, watchers);
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::kUnsupported) throw;
    result.obstacle = error.problems().front();
    const bool is_standing =
        std::ranges::count(interpreter_.obstacles(), result.obstacle->what, &Problem::what) > 0;
    if (rejects_unsupported_operands && !is_standing) throw;
  }
  work_ += work_of(result.outputs);
  return result;
}

}  // namespace nnferry
