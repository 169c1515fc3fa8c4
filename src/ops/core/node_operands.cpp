#include "ops/core/node_operands.h"

#include "ops/core/signature.h"

namespace nnferry {
namespace {

InputFacts collect_facts(const Node& node, const std::function<Fact(const Value*)>& fact_of) {
  InputFacts facts;
  facts.owned.reserve(node.inputs().size());  // so that the pointers stay valid
  facts.pointers.reserve(node.inputs().size());
  for (const Value* input : node.inputs())
    facts.pointers.push_back(input != nullptr ? &facts.owned.emplace_back(fact_of(input)) : nullptr);
  return facts;
}

}  // namespace

NodeOperands::NodeOperands(const Node& node)
    : InputFacts{.pointers = facts_of(node.inputs())}, Operands(node, pointers) {}

NodeOperands::NodeOperands(const Node& node, const std::function<Fact(const Value*)>& fact_of)
    : InputFacts(collect_facts(node, fact_of)), Operands(node, pointers) {}

}  // namespace nnferry
