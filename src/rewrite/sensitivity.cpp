#include "rewrite/sensitivity.h"

#include <algorithm>
#include <vector>

#include "ir/op_types.h"
#include "ops/traits/query.h"

namespace nnferry {
namespace {

constexpr size_t kValuesToFollow = 16;

bool is_whole_power(const Value* exponent) {
  if (exponent == nullptr || !exponent->fact.constant || exponent->fact.constant->size() != 1) return false;
  const auto number = exponent->fact.constant->item<double>();
  return number == 1 || number == 2 || number == 3;
}

Sensitivity sensitivity_at(const Use& use) {
  const Node& node = *use.node;
  if (has_class(node, OpClass::kCast))
    return node.output() && is_float(node.output()->fact.dtype) ? Sensitivity::kLow : Sensitivity::kThreshold;
  if (has_class(node, OpClass::kDiscontinuous) || has_class(node, OpClass::kComparison) ||
      is_any_of(node, {"Range", "NonZero", "BitCast", "Acos", "Asin", "Acosh", "Atanh"}))
    return Sensitivity::kThreshold;
  if (is_any_of(node, {"Resize", "Upsample"}) && use.position > 0) return Sensitivity::kThreshold;
  const bool is_pole = has_class(node, OpClass::kSingularAtZero) ||
                       is_any_of(node, {"Log1p", "ReduceLogSum"}) || (node.is("Div") && use.position == 1) ||
                       (node.is("Pow") && use.position == 0 && !is_whole_power(node.input(1)));
  if (is_pole) return Sensitivity::kPole;
  return node.subgraphs().empty() ? Sensitivity::kLow : Sensitivity::kOutput;
}

// After these, the rounding of long sums outweighs that of any one operand.
bool masks_rounding(const Node& node) {
  return is_any_of(node, {"Conv", "ConvTranspose", "Gemm", "MatMul", "ReduceMean", "Softmax", "Shape"});
}

}  // namespace

Sensitivity sensitivity_of(const Value* value) {
  Sensitivity worst = Sensitivity::kLow;
  std::vector<const Value*> reached = {value};
  for (size_t next = 0; next < reached.size(); ++next) {
    if (reached[next]->is_output()) worst = std::max(worst, Sensitivity::kOutput);
    for (const Use& use : reached[next]->uses()) {
      worst = std::max(worst, sensitivity_at(use));
      if (masks_rounding(*use.node)) continue;
      for (const Value* result : use.node->outputs()) {
        if (result != nullptr && reached.size() < kValuesToFollow && std::ranges::count(reached, result) == 0)
          reached.push_back(result);
      }
    }
  }
  return worst;
}

}  // namespace nnferry
