#include "opset/forms/bounds.h"

#include <algorithm>
#include <cmath>
#include <unordered_map>

#include "ir/op_types.h"
#include "ops/traits/query.h"
#include "opset/forms/constant_cache.h"

namespace nnferry::opset {
namespace {

// How many values one question may visit. It also bounds the recursion.
constexpr size_t kMaxBoundedValues = 96;

Bounds joined_bounds(const Bounds& a, const Bounds& b) {
  return {std::min(a.low, b.low), std::max(a.high, b.high), a.is_whole && b.is_whole};
}

Bounds bounds_of_product(const Bounds& a, const Bounds& b) {
  const bool is_whole = a.is_whole && b.is_whole;
  const double corners[] = {a.low * b.low, a.low * b.high, a.high * b.low, a.high * b.high};
  if (std::ranges::any_of(corners, [](double corner) { return std::isnan(corner); }))
    return {.is_whole = is_whole};
  return {std::ranges::min(corners), std::ranges::max(corners), is_whole};
}

// The number of elements, if it is fixed.
double count_of(const Value& value) {
  const std::optional<Ints> sizes = value.fact.sizes();
  return sizes ? static_cast<double>(element_count(*sizes)) : Bounds().high;
}

class BoundsAnalysis {
 public:
  Bounds of(const Value* value) {
    if (value == nullptr) return {};
    if (const auto entry = known_.find(value); entry != known_.end()) return entry->second;
    const Fact& fact = value->fact;
    if (fact.constant) return known_[value] = ConstantCache::bounds(*fact.constant);
    const Node* node = value->producer();
    known_[value] = {};
    const bool is_followed = node != nullptr && is_standard(*node) && known_.size() < kMaxBoundedValues;
    Bounds found = is_followed ? of_output(*node, value) : Bounds();
    if (is_integer(fact.dtype) || fact.dtype == DType::kBool) {
      found = {std::floor(found.low), std::ceil(found.high), true};
      if (!found.lies_in(integers_of(fact.dtype))) found = integers_of(fact.dtype);
    }
    return known_[value] = found;
  }

 private:
  Bounds of_output(const Node& node, const Value* value) {
    if (is_any_of(node, {"ArgMax", "ArgMin"}) || (node.is("TopK") && value == node.output(1)))
      return {0, count_of(*node.input(0)), true};
    if (is_any_of(node, {"Concat", "Max", "Min", "Where"})) {
      Bounds all = of(node.inputs().back());
      for (const Value* input : node.inputs().subspan(node.is("Where") ? 1 : 0))
        all = joined_bounds(all, of(input));
      return all;
    }
    if (is_any_of(node, {"Add", "Sub", "Mul", "Div", "Mod", "MatMul", "Conv"}))
      return of_binary(node, of(node.input(0)), of(node.input(1)));
    return of_unary(node, of(node.input(0)));
  }

  Bounds of_binary(const Node& node, const Bounds& a, const Bounds& b) {
    const bool is_whole = a.is_whole && b.is_whole;
    if (node.is("MatMul") || node.is("Conv")) return {.is_whole = is_whole && node.input(2) == nullptr};
    if (!is_whole) return {};
    if (node.is("Add")) return {a.low + b.low, a.high + b.high, true};
    if (node.is("Sub")) return {a.low - b.high, a.high - b.low, true};
    if (node.is("Mul")) return bounds_of_product(a, b);
    if (!is_integer(node.input(0)->fact.dtype) || b.low < 1) return {};
    if (node.is("Mod")) return {a.low < 0 ? -b.high : 0, b.high, true};
    return {std::min(a.low, 0.0), std::max(a.high, 0.0), true};
  }

  Bounds of_unary(const Node& node, const Bounds& x) {
    const bool selects = has_class(node, OpClass::kRearranges) || has_class(node, OpClass::kGather);
    if (selects || is_any_of(node, {"Identity", "ReduceMax", "ReduceMin", "TopK"})) return x;
    if (node.is("Cast")) return x.is_whole ? x : Bounds();
    if (has_class(node, OpClass::kRoundsToInteger)) return {std::floor(x.low), std::ceil(x.high), true};
    if (!x.is_whole) return {};
    if (node.is("Neg")) return {-x.high, -x.low, true};
    if (node.is("Abs")) return {0, std::max(-x.low, x.high), true};
    if (node.is("Relu")) return {0, std::max(x.high, 0.0), true};
    if (is_any_of(node, {"CumSum", "ReduceSum"}))
      return bounds_of_product(x, {0, count_of(*node.input(0)), true});
    if (node.is("Clip") && node.input(1) != nullptr && node.input(2) != nullptr)
      return joined_bounds(of(node.input(1)), of(node.input(2)));
    return {};
  }

  std::unordered_map<const Value*, Bounds> known_;
};

// Bounds serve to carry integers. Reading all of a large matrix of fractions, in every attempt, would not
// help.
bool are_trained_weights(const Tensor& tensor) {
  constexpr int64_t kLeastSize = 1 << 16;
  constexpr int64_t kLookedAt = 4096;
  if (tensor.rank() < 2 || tensor.size() < kLeastSize || bit_width(tensor.dtype()) < 16) return false;
  const std::string_view first = tensor.raw().substr(0, kLookedAt * byte_width(tensor.dtype()));
  return !bounds_of_constant(Tensor::from_bytes(tensor.dtype(), {kLookedAt}, {nullptr, first})).is_whole;
}

}  // namespace

Bounds integers_of(DType type) {
  if (type == DType::kBool) return {0, 1, true};
  if (type == DType::kFloat) return {-kLargestExactInFloat, kLargestExactInFloat, true};
  const double count = std::ldexp(1, bit_width(type));
  return is_unsigned(type) ? Bounds{0, count - 1, true} : Bounds{-count / 2, count / 2 - 1, true};
}

Bounds bounds_of_constant(const Tensor& tensor) {
  if (tensor.dtype() == DType::kString || tensor.size() == 0) return {};
  // Quantized weights are large, and their type says enough.
  if (tensor.rank() > 1 && is_integer(tensor.dtype()) && bit_width(tensor.dtype()) <= 8)
    return integers_of(tensor.dtype());
  if (are_trained_weights(tensor)) return {};
  const Elements<double> elements = tensor.as<double>();
  Bounds found = {elements[0], elements[0], true};
  for (const double element : elements) {
    if (std::isnan(element)) return {};
    found = joined_bounds(found, {element, element, element == std::trunc(element)});
  }
  return found;
}

Bounds bounds_of(const Value* value) { return BoundsAnalysis().of(value); }

}  // namespace nnferry::opset
