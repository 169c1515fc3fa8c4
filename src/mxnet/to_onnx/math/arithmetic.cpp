// Element-wise binary operators, each in three forms: equal shapes, broadcasting, and with a scalar.

#include "mxnet/to_onnx/math/formulas.h"
#include "mxnet/to_onnx/numpy/promotion.h"
#include "mxnet/to_onnx/shared/backward_inference.h"
#include "mxnet/to_onnx/translation.h"
#include "rewrite/term.h"

namespace nnferry::mxnet {
namespace {

// MXNet's comparisons return 0 and 1 in the type of the operands.
BinaryFormula comparison(const BinaryFormula& holds) {
  return [=](Term a, Term b) { return holds(a, b).cast(a.dtype()); };
}

// ONNX would broadcast where MXNet reports an error.
Values of_one_shape(Values values) {
  const Shape& first = Builder::shape(values.front());
  for (const Value* value : values) unify(first, Builder::shape(value), "the shapes of its inputs");
  return values;
}

Translate broadcasting(const BinaryFormula& formula) {
  return [=](Builder& b, MxNode& n) -> Value* { return formula({b, n.input(0)}, {b, n.input(1)}); };
}

Translate elementwise(const BinaryFormula& formula) {
  return [=](Builder& b, MxNode& n) {
    of_one_shape({n.input(0), n.input(1)});
    return broadcasting(formula)(b, n);
  };
}

Value* add_n(Builder& b, MxNode& n) {
  n.ignore({"num_args"});
  const Values terms = of_one_shape(n.inputs());
  if (is_float(b.dtype(terms[0]))) return b.op("Sum", terms);
  Value* sum = terms[0];
  for (size_t index = 1; index < terms.size(); ++index) sum = b.op("Add", {sum, terms[index]});
  return sum;
}

enum class Side { kLeft, kRight };

Translate with_scalar(const BinaryFormula& formula, Side side) {
  return [=](Builder& b, MxNode& n) -> Value* {
    const Term x = promoted_for_scalar({b, n.input(0)}, n);
    const Term scalar = x.like(n.real("scalar", 1));
    // Until April 2016 an attribute chose the side.
    return n.flag("scalar_on_left", side == Side::kLeft) ? formula(scalar, x) : formula(x, scalar);
  };
}

// One function, and the operator names of its forms.
struct Forms {
  BinaryFormula formula;
  std::string_view elementwise;
  std::string_view broadcast;
  std::string_view scalar_right;
  std::string_view scalar_left = {};
};

}  // namespace

Translations arithmetic_translations() {
  const Forms functions[] = {
      {standard("Add"), "elemwise_add", "broadcast_add", "_plus_scalar"},
      {standard("Sub"), "elemwise_sub", "broadcast_sub", "_minus_scalar", "_rminus_scalar"},
      {standard("Mul"), "elemwise_mul", "broadcast_mul", "_mul_scalar"},
      {standard("Div"), "elemwise_div", "broadcast_div", "_div_scalar", "_rdiv_scalar"},
      {standard("Max"), "_maximum", "broadcast_maximum", "_maximum_scalar"},
      {standard("Min"), "_minimum", "broadcast_minimum", "_minimum_scalar"},
      {standard("Pow"), "_power", "broadcast_power", "_power_scalar", "_rpower_scalar"},
      {floored_remainder, "_mod", "broadcast_mod", "_mod_scalar", "_rmod_scalar"},
      {hypotenuse, "_hypot", "broadcast_hypot", "_hypot_scalar"},
      {comparison(standard("Equal")), "_equal", "broadcast_equal", "_equal_scalar"},
      {comparison(differs), "_not_equal", "broadcast_not_equal", "_not_equal_scalar"},
      {comparison(standard("Greater")), "_greater", "broadcast_greater", "_greater_scalar"},
      {comparison(at_least), "_greater_equal", "broadcast_greater_equal", "_greater_equal_scalar"},
      {comparison(standard("Less")), "_lesser", "broadcast_lesser", "_lesser_scalar"},
      {comparison(at_most), "_lesser_equal", "broadcast_lesser_equal", "_lesser_equal_scalar"},
      {comparison(logical("And")), "_logical_and", "broadcast_logical_and", "_logical_and_scalar"},
      {comparison(logical("Or")), "_logical_or", "broadcast_logical_or", "_logical_or_scalar"},
      {comparison(logical("Xor")), "_logical_xor", "broadcast_logical_xor", "_logical_xor_scalar"},
  };
  Translations rows = {{"add_n", add_n, expects_its_output}};
  for (const Forms& forms : functions) {
    rows.push_back({forms.elementwise, elementwise(forms.formula), expects_its_output});
    rows.push_back({forms.broadcast, broadcasting(forms.formula), broadcast_expects});
    rows.push_back({forms.scalar_right, with_scalar(forms.formula, Side::kRight), expects_its_output});
    if (forms.scalar_left.empty()) continue;
    rows.push_back({forms.scalar_left, with_scalar(forms.formula, Side::kLeft), expects_its_output});
  }
  return rows;
}

}  // namespace nnferry::mxnet
