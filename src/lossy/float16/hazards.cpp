#include "lossy/float16/hazards.h"

#include <algorithm>
#include <vector>

#include "ir/traversal.h"
#include "lossy/float16/operators.h"
#include "ops/traits/query.h"
#include "verify/outputs/dataflow.h"

namespace nnferry::lossy {
namespace {

constexpr double kSmallestNormal = 0x1p-14;

// Whether the use needs the relative precision of small elements, as a divisor or a logarithm does.
bool amplifies_small_values(const Use& use) {
  if (use.node->is("Div")) return use.position == 1;
  if (use.node->is("BatchNormalization")) {
    const Attribute* epsilon = use.node->attribute("epsilon");
    return use.position == 4 && epsilon != nullptr && epsilon->floats < std::vector<float>{1e-6F};
  }
  return has_class(*use.node, OpClass::kSingularAtZero);
}

}  // namespace

bool is_read_by(const Value* value, std::initializer_list<std::string_view> operators) {
  return value != nullptr &&
         std::ranges::any_of(value->uses(), [&](const Use& use) { return is_any_of(*use.node, operators); });
}

bool is_wide_integer(const Value* value) {
  return value != nullptr && is_integer(value->fact.dtype) && bit_width(value->fact.dtype) > 8;
}

bool underflows(const Value& value, const Range& range) {
  return range.least < kSmallestNormal &&
         (range.peak() < kSmallestNormal || std::ranges::any_of(value.uses(), amplifies_small_values));
}

bool sums_squares(const Node& node) {
  const bool squares = node.is("Pow") || (node.is("Mul") && node.input(0) == node.input(1));
  return is_any_of(node, {"ReduceL2", "ReduceSumSquare"}) ||
         (squares && is_read_by(node.output(), {"ReduceMean", "ReduceSum", "GlobalAveragePool"}));
}

Values exact_operands(const Node& node) {
  const auto inputs = node.inputs();
  if (inputs.empty()) return {};
  if (is_any_of(node, {"Resize", "Upsample", "GridSample", "RoiAlign", "MaxRoiPool"}))
    return floats_among(inputs.subspan(1));
  if (node.is("OneHot")) return floats_among(inputs.first(inputs.size() - 1));
  const bool is_discrete = has_class(node, OpClass::kRoundsToInteger) ||
                           is_any_of(node, {"Range", "Mod", "Equal"}) ||
                           (has_class(node, OpClass::kCast) && is_wide_integer(node.output()));
  return is_discrete ? floats_among(inputs) : Values{};
}

bool has_thresholds(const Model& model) {
  ValueSet after_layers;  // masks and sizes are exact in float16 too, so they do not count
  bool found = false;
  for_each_node(*model.graph, [&](const Node& node) {
    const bool follows_layer = std::ranges::any_of(
        dependencies_of(node), [&](const Value* operand) { return after_layers.contains(operand); });
    if ((!follows_layer && !is_layer(node)) || has_class(node, OpClass::kReadsOnlyShape)) return;
    after_layers.insert(node.outputs().begin(), node.outputs().end());
    const auto is_discrete = [](const Value* output) {
      return output != nullptr && !is_float(output->fact.dtype);
    };
    if (floats_among(node.inputs()).empty() ||
        is_any_of(node, {"QuantizeLinear", "DynamicQuantizeLinear", "IsNaN", "IsInf"}))
      return;
    found =
        found || std::ranges::any_of(node.outputs(), is_discrete) || has_class(node, OpClass::kDiscontinuous);
  });
  return found;
}

}  // namespace nnferry::lossy
