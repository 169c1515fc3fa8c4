#include "simplify/constant_folding.h"

#include <algorithm>
#include <unordered_map>
#include <utility>

#include "base/budget.h"
#include "ir/graph.h"
#include "ops/core/apply.h"
#include "ops/core/registry.h"

namespace nnferry::simplify {
namespace {

class ConstantRunner final : public SubgraphRunner {
 public:
  std::vector<Datum> run(const Graph& graph, std::vector<Datum> inputs) override {
    spend_work(kWorkOfAStep);
    require(inputs.size() == graph.inputs().size(), "the subgraph takes other inputs");
    for (size_t position = 0; position < inputs.size(); ++position)
      values_[graph.input(position)] = std::move(inputs[position]);
    for (const Node& node : graph.nodes()) {
      require(is_foldable_operator(node), "the node must stay");
      std::vector<Datum> results = evaluate_node(node, inputs_of(node), this);
      for (size_t position = 0; position < results.size(); ++position)
        values_[node.output(position)] = std::move(results[position]);
    }
    std::vector<Datum> outputs;
    for (const Port& port : graph.outputs()) outputs.push_back(datum_of(port.value));
    return outputs;
  }

  std::vector<Datum> inputs_of(const Node& node) {
    require_runnable(node);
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

  std::unordered_map<const Value*, Datum> values_;
};

// Whether the node makes indices of bytes, for a table with a row for each byte. Packed weights are
// dequantized in this way where DequantizeLinear cannot do it.
bool unpacks_weights(const Node& node) {
  const auto looks_up = [](const Use& use) {
    if (!use.node->is("Gather") || use.node->input(0) == nullptr) return false;
    const std::optional<Ints> table = use.node->input(0)->fact.sizes();
    return use.position == 1 && table && table->size() == 2 && table->front() == 256;
  };
  return node.is("Cast") && node.input(0) != nullptr && node.input(0)->fact.dtype == DType::kUint8 &&
         node.output() != nullptr && !node.output()->fact.constant &&
         std::ranges::any_of(node.output()->uses(), looks_up);
}

}  // namespace

bool is_foldable_operator(const Node& node) {
  const Operator* op = find_operator(node.schema);
  return op != nullptr && !op->traits.random && node.op_type != "QuantizeLinear" &&
         node.op_type != "DequantizeLinear" && !unpacks_weights(node);
}

std::vector<Datum> evaluate_constant_node(const Node& node) {
  ConstantRunner runner;
  const std::vector<Datum> operands = runner.inputs_of(node);
  double work = kMaxFoldingWork;
  for (const Datum& operand : operands) {
    if (operand.kind() == Kind::kTensor)
      work += kPassesOverOperands * static_cast<double>(operand.tensor().size());
  }
  try {
    const WorkBudget budget(work);
    return evaluate_node(node, operands, &runner);
  } catch (const TooCostly& costly) {
    throw Error(ErrorKind::kUnsupported, std::vector<Problem>{costly.problem()});
  }
}

}  // namespace nnferry::simplify
