#include "simplify/evaluate.h"

#include <unordered_map>
#include <utility>

#include "analysis/multiply_adds.h"
#include "ir/graph.h"
#include "ops/apply.h"
#include "ops/registry.h"

namespace nnferry::simplify {
namespace {

constexpr int64_t kMaxMultiplyAdds = int64_t{1} << 28;
// For all that runs in the subgraphs of one node, in elements made.
constexpr int64_t kBodyBudget = 1 << 23;
constexpr int64_t kCostOfAStep = 1 << 9;

class BudgetedRunner final : public SubgraphRunner {
 public:
  std::vector<Datum> run(const Graph& graph, std::vector<Datum> inputs) override {
    spend(kCostOfAStep);
    require(inputs.size() == graph.inputs().size(), "the subgraph takes other inputs");
    for (size_t position = 0; position < inputs.size(); ++position)
      values_[graph.input(position)] = std::move(inputs[position]);
    for (const Node& node : graph.nodes()) {
      require(may_run_ahead(node), "the node must stay");
      const std::vector<Datum> operands = inputs_of(node);
      spend(kCostOfAStep);
      if (node.subgraphs().empty()) pay_for_outputs(node, operands);
      std::vector<Datum> results = evaluate_node(node, operands, this);
      for (size_t position = 0; position < results.size(); ++position)
        values_[node.output(position)] = std::move(results[position]);
    }
    std::vector<Datum> outputs;
    for (const Port& port : graph.outputs()) outputs.push_back(datum_of(port.value));
    return outputs;
  }

  std::vector<Datum> inputs_of(const Node& node) {
    require_runnable(node);
    spend_multiply_adds(node);
    std::vector<Datum> inputs;
    for (const Value* input : node.inputs()) inputs.push_back(datum_of(input));
    return inputs;
  }

 private:
  Datum datum_of(const Value* value) const {
    if (value == nullptr) return {};
    if (const auto computed = values_.find(value); computed != values_.end()) return computed->second;
    if (!value->fact.constant) throw NotKnown{};
    return *value->fact.constant;
  }

  void spend(int64_t work) {
    require(work <= budget_, "it is too much work");
    budget_ -= work;
  }

  void spend_multiply_adds(const Node& node) {
    const int64_t count = multiply_adds_of(node).constant().value_or(INT64_MAX);
    require(count <= multiply_adds_left_, "it is too much work");
    multiply_adds_left_ -= count;
  }

  // Sizes may differ among iterations, so they are inferred from the operands at hand.
  void pay_for_outputs(const Node& node, const std::vector<Datum>& operands) {
    std::vector<Fact> facts;
    std::vector<const Fact*> present;
    facts.reserve(operands.size());
    for (const Datum& operand : operands)
      present.push_back(operand.omitted() ? nullptr : &facts.emplace_back(Fact::of(operand)));
    for (const Fact& output : infer_node(node, present)) {
      if (!output.sizes() || output.dtype == DType::kString) throw NotKnown{};
      spend(element_count(*output.sizes()));
    }
  }

  std::unordered_map<const Value*, Datum> values_;
  int64_t budget_ = kBodyBudget;
  int64_t multiply_adds_left_ = kMaxMultiplyAdds;
};

}  // namespace

bool may_run_ahead(const Node& node) {
  const Operator* op = find_operator(node.schema);
  return op != nullptr && !op->traits.random && node.op_type != "QuantizeLinear" &&
         node.op_type != "DequantizeLinear";
}

std::vector<Datum> run_ahead(const Node& node) {
  BudgetedRunner runner;
  return evaluate_node(node, runner.inputs_of(node), &runner);
}

}  // namespace nnferry::simplify
