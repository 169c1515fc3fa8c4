// Where as float arithmetic, and the guard that PyTorch puts behind the Softmax of attention.

#include <algorithm>
#include <cmath>
#include <limits>

#include "ir/op_types.h"
#include "ops/traits/query.h"
#include "opset/forms/bounds.h"
#include "opset/forms/forms.h"
#include "opset/forms/numbers.h"
#include "opset/shared/elementwise.h"

namespace nnferry::opset {
namespace {

constexpr double kLargestFloat = std::numeric_limits<float>::max();
constexpr int kMaxMaskDepth = 12;

bool is_filled_with(const Value* value, double number) {
  if (!value->fact.constant) return false;
  const Elements<double> elements = value->fact.constant->as<double>();
  return std::ranges::all_of(elements, [&](double element) { return element == number; });
}

// Whether each row along the last axis has a finite element.
bool has_open_rows(const Tensor& mask) {
  const Elements<double> elements = mask.as<double>();
  const int64_t length = mask.rank() == 0 ? 1 : mask.dim(-1);
  for (auto row = elements.begin(); row != elements.end(); row += length) {
    if (std::none_of(row, row + length, [](double element) { return std::isfinite(element); })) return false;
  }
  return true;
}

// The largest magnitude that masks can give the value, or infinity if that is not known. Products of queries
// and keys count as 1, which is nothing beside a mask of the lowest float.
double masked_magnitude(const Value* value, int depth = 0) {
  if (value->fact.constant || !is_float(value->fact.dtype)) {
    const Bounds bounds = bounds_of(value);
    return std::max(-bounds.low, bounds.high);
  }
  const Node* node = value->producer();
  if (node == nullptr || !is_standard(*node) || depth == kMaxMaskDepth) return kInfinity;
  if (is_any_of(*node, {"Einsum", "MatMul", "Tanh"})) return 1;
  const auto of_input = [&](size_t position) { return masked_magnitude(node->input(position), depth + 1); };
  if (has_class(*node, OpClass::kRearranges) || has_class(*node, OpClass::kGather)) return of_input(0);
  if (node->is("Cast") && bit_width(value->fact.dtype) >= 32) return of_input(0);
  if (node->is("Gemm") && node->input(2) == nullptr) return 1;
  if (node->is("Gemm")) {
    const Attribute* beta = node->attribute("beta");
    return 1 + of_input(2) * (beta != nullptr ? std::max(std::abs(beta->floats.at(0)), 1.0F) : 1);
  }
  if (node->is("Where")) return std::max(of_input(1), of_input(2));
  if (is_any_of(*node, {"Add", "Sub"})) return of_input(0) + of_input(1);
  if (node->is("Mul")) return std::max(of_input(0), 1.0) * std::max(of_input(1), 1.0);
  if (node->is("Div") && bounds_of(node->input(1)).low > 0)
    return of_input(0) / bounds_of(node->input(1)).low;
  return kInfinity;
}

// Scores plus one constant mask, such as a causal one, that leaves each row a key.
bool has_only_open_mask(const Value* scores) {
  const Node* sum = scores->producer();
  if (sum == nullptr || !sum->is("Add")) return false;
  return std::ranges::any_of(Ints{0, 1}, [&](int64_t side) {
    const std::optional<Tensor>& mask = sum->input(side)->fact.constant;
    const Value* rest = sum->input(1 - side);
    return mask && has_open_rows(*mask) && masked_magnitude(rest) < kLargestExactInFloat;
  });
}

// The scores of a guard whose Softmax runs along the last axis.
Term guarded_scores(Rewrite& r) {
  only_if(is_nan_guard(r.node()));
  Node& softmax = *r.node().input(2)->producer();
  const Term scores = r.term(softmax.input(0));
  only_if(normalize_axis(r.reader_of(softmax).integer("axis"), scores.rank()) == scores.rank() - 1);
  r.assume(Assumption::kFiniteScores);
  return scores;
}

// `mask` times the infinity of this sign, but 0 where the mask is 0. The sum overflows on purpose.
Term infinity_where(Term mask, double sign) {
  const Term largest = mask * (sign * kLargestFloat);
  return largest + largest;
}

// `x` where the mask is 1, and otherwise 0. Nothing if that is 0 everywhere.
std::optional<Term> share_of_choice(Rewrite& r, Term mask, Term x) {
  const bool keeps_shape = x.fact().constant && x.fact().constant->size() == 1 && x.rank() <= mask.rank();
  if (keeps_shape && is_filled_with(x, 0)) return std::nullopt;
  if (keeps_shape && is_filled_with(x, kInfinity)) return infinity_where(mask, 1);
  if (keeps_shape && is_filled_with(x, -kInfinity)) return infinity_where(mask, -1);
  if (!bounds_of(x).is_below(kInfinity)) {
    only_if(masked_magnitude(x) <= kLargestFloat);
    r.assume(Assumption::kFiniteValues);
  }
  return mask * x;
}

Term float_choice(Rewrite& r, size_t position) {
  const Term x = r.input(position);
  only_if(x.dtype() != DType::kString && x.dtype() != DType::kDouble);
  require_fit_in(r, x, DType::kFloat);
  return converted(x, DType::kFloat);
}

}  // namespace

bool is_nan_guard(const Node& node) {
  if (!node.is("Where")) return false;
  const Node* test = node.input(0)->producer();
  const Value* weights = node.input(2);
  return test != nullptr && test->is("IsNaN") && test->input(0) == weights &&
         weights->producer() != nullptr && weights->producer()->is("Softmax") &&
         is_filled_with(node.input(1), 0) && weights->fact.shape &&
         node.output()->fact.shape == weights->fact.shape;
}

Values without_nan_guard(Rewrite& r) {
  const Term scores = guarded_scores(r);
  // In 16 bits, an ordinary score plus the lowest number overflows.
  only_if(bit_width(scores.dtype()) >= 32);
  only_if(masked_magnitude(scores) <= kLargestFloat || has_only_open_mask(scores));
  return {r.input(2)};
}

// A row whose scores are all minus infinity is raised to zeros before the Softmax, and cleared after it.
Values nan_guard_as_arithmetic(Rewrite& r) {
  const Term given = guarded_scores(r);
  only_if(given.dtype() != DType::kDouble);
  const Term scores = given.cast(DType::kFloat);
  const Term top = scores.reduce("ReduceMax", {scores.rank() - 1});
  // Halved, every finite score lies far above the lowest float.
  const Term is_open = clipped(clipped(top * 0.5, -kLargestFloat, 0) + kLargestFloat, 0, 1);
  const Term raised = binary("Max", scores, infinity_where(is_open, -1));
  return {(raised.apply("Softmax", {}, {{"axis", scores.rank() - 1}}) * is_open).cast(given.dtype())};
}

Values choice_of_finite_values(Rewrite& r) {
  const Term mask = converted(r.input(0), DType::kFloat);
  const std::optional<Term> chosen = share_of_choice(r, mask, float_choice(r, 1));
  const std::optional<Term> other = share_of_choice(r, 1 - mask, float_choice(r, 2));
  only_if((chosen || other) && !r.assumptions().contains(Assumption::kIntegersFitFloat));
  return {(chosen && other ? *chosen + *other : chosen ? *chosen : *other).cast(r.input(1).dtype())};
}

// Lowers the value that is not chosen to minus infinity. Unlike a product, this lets infinities through.
Values choice_by_limits(Rewrite& r) {
  if (is_float(r.input(1).dtype())) r.assume(Assumption::kFiniteValues);
  const Term limit = infinity_where(converted(r.input(0), DType::kFloat) * 2 - 1, 1);
  const Term chosen = binary("Min", float_choice(r, 1), limit);
  return {binary("Max", chosen, binary("Min", float_choice(r, 2), -limit)).cast(r.input(1).dtype())};
}

}  // namespace nnferry::opset
