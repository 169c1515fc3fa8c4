#include "ops/fused/delegate.h"

#include "ops/core/registry.h"

namespace nnferry {
namespace {

std::vector<const Fact*> pointers_to_given(const std::vector<std::optional<Fact>>& facts) {
  std::vector<const Fact*> pointers;
  for (const std::optional<Fact>& fact : facts) pointers.push_back(fact ? &*fact : nullptr);
  return pointers;
}

}  // namespace

Delegate::Delegate(const Operands& op, std::string_view domain, std::string_view name)
    : node_(&op.node()), operator_(find_operator(&versions_of(domain, name).back())) {}

Shape Delegate::output_shape(const Operands& op, const std::map<size_t, Shape>& replaced) const {
  std::vector<std::optional<Fact>> facts(op.input_count());
  for (size_t position = 0; position < facts.size(); ++position) {
    if (op.has_input(position)) facts[position] = op.input(position);
  }
  for (const auto& [position, shape] : replaced) facts[position] = Fact::tensor(op.dtype(position), shape);
  const std::vector<const Fact*> inputs = pointers_to_given(facts);
  Infer inference(*node_, inputs, nullptr);
  operator_->infer(inference);
  return inference.outputs().front().shape.value();
}

Tensor Delegate::run(const Eval& c, const std::map<size_t, Tensor>& replaced) const {
  std::vector<Datum> data(c.input_count());
  std::vector<std::optional<Fact>> facts(data.size());
  for (size_t position = 0; position < data.size(); ++position) {
    if (!c.has_input(position)) continue;
    data[position] = replaced.contains(position) ? replaced.at(position) : c.input(position);
    facts[position] = Fact::of(data[position]);
  }
  const std::vector<const Fact*> inputs = pointers_to_given(facts);
  Infer inference(*node_, inputs, nullptr);
  Eval evaluation(data, inference.outputs(), nullptr);
  operator_->eval(inference, evaluation, /*infer_first=*/true);
  return evaluation.outputs().front().tensor();
}

}  // namespace nnferry
