#include "analysis/signs.h"

#include <algorithm>

#include "ir/op_types.h"
#include "ops/core/symbolic_elements.h"
#include "ops/traits/query.h"

namespace nnferry {
namespace {

// It bounds the recursion, which branches at each arithmetic node.
constexpr int kMaxArithmeticDepth = 8;

// Whether the node's output is never negative if its first input is not.
bool keeps_signs(const Node* node, Overflow overflow) {
  if (node == nullptr || node->input(0) == nullptr || node->output() == nullptr) return false;
  if (!casts_to_index_type(*node))
    return has_class(*node, OpClass::kRearranges) || has_class(*node, OpClass::kGather);
  const DType from = node->input(0)->fact.dtype;
  const bool always_fits =
      node->output()->fact.dtype == DType::kInt64 && is_integer(from) && from != DType::kUint64;
  return always_fits || overflow == Overflow::kRuledOut;
}

bool shows_no_negatives(const Value* value, Overflow overflow, int depth) {
  if (value == nullptr || depth > kMaxArithmeticDepth) return false;
  while (!value->fact.constant && !value->fact.symbolic && keeps_signs(value->producer(), overflow))
    value = value->producer()->input(0);
  const Fact& fact = value->fact;
  if (is_unsigned(fact.dtype) || fact.dtype == DType::kBool) return true;
  if (fact.constant) return std::ranges::all_of(fact.constant->as<double>(), [](double x) { return x >= 0; });
  if (fact.symbolic && std::ranges::all_of(*fact.symbolic, is_shown_non_negative)) return true;

  const Node* node = value->producer();
  if (node == nullptr) return false;
  if (has_class(*node, OpClass::kNonNegative)) return value == node->output();
  if (node->is("TopK")) return value == node->output(1);
  const auto holds = [&](const Value* input) { return shows_no_negatives(input, overflow, depth + 1); };
  if (keeps_signs(node, overflow)) return holds(node->input(0));
  if (node->is("Range")) return holds(node->input(0)) && holds(node->input(2));
  return overflow == Overflow::kRuledOut && is_any_of(*node, {"Add", "Mul", "Div"}) &&
         std::ranges::all_of(node->inputs(), holds);
}

}  // namespace

bool is_never_negative(const Value* value, Overflow overflow) {
  return shows_no_negatives(value, overflow, 0);
}

bool casts_to_index_type(const Node& node) {
  if (!node.is("Cast") || node.output() == nullptr) return false;
  const DType to = node.output()->fact.dtype;
  return is_integer(to) && bit_width(to) >= 32;
}

}  // namespace nnferry
