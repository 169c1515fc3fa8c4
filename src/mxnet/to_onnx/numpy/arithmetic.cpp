// NumPy's element-wise binary operators, and np.where.

#include <functional>
#include <numbers>
#include <string_view>

#include "mxnet/to_onnx/math/formulas.h"
#include "mxnet/to_onnx/numpy/promotion.h"
#include "mxnet/to_onnx/tensor/shaping.h"

namespace nnferry::mxnet {
namespace {

// ONNX has no arithmetic or ordering on bool, so it goes through int32.
BinaryFormula numeric(const BinaryFormula& formula) {
  return [=](Term a, Term b) {
    if (a.dtype() != DType::kBool) return formula(a, b);
    const Term left = a.cast(DType::kInt32);
    return formula(left, b.cast(DType::kInt32)).cast(DType::kBool);
  };
}

BinaryFormula in_floats(const BinaryFormula& formula) {
  return [=](Term a, Term b) {
    const Term left = as_real(a);
    return formula(left, as_real(b));
  };
}

BinaryFormula bitwise(const std::string& op_type) {
  return
      [=](Term a, Term b) { return binary(a.dtype() == DType::kBool ? op_type : "Bitwise" + op_type, a, b); };
}

Term floored_quotient(Term a, Term b) {
  if (is_float(a.dtype())) return (a / b).apply("Floor");
  // MXNet leaves an integer divided by zero undefined. Here it gives 0, and does not stop the runtime.
  const Term is_zero = equals(b, 0).cast(b.dtype());
  const Term divisor = b + is_zero;
  const Term quotient = (a - floored_remainder(a, divisor)) / divisor;
  return quotient * (1 - is_zero);
}

Term copy_sign(Term a, Term b) {
  const Term size = a.apply("Abs");
  const Term is_negative = b < 0;
  return where(is_negative, -size, size);
}

Term angle(Term rise, Term run) {
  const Term is_level = equals(rise, 0);
  const Term principal = where(is_level, rise, (rise / run).apply("Atan"));
  const Term half_turn = copy_sign(rise.like(std::numbers::pi), rise);
  const Term is_behind = run < 0;
  return where(is_behind, principal + half_turn, principal);
}

Translate of_tensors(const BinaryFormula& formula) {
  return [=](Builder& b, MxNode& n) -> Value* {
    n.ignore({"in_place"});
    const auto [left, right] = promoted_pair(b, n);
    return formula(left, right);
  };
}

Translate with_numpy_scalar(const BinaryFormula& formula, bool scalar_first, bool is_division) {
  return [=](Builder& b, MxNode& n) -> Value* {
    Term x(b, n.input(0));
    if (is_division) x = as_real(x);
    x = promoted_for_scalar(x, n);
    const Term scalar = x.like(n.real("scalar", 1));
    return scalar_first ? formula(scalar, x) : formula(x, scalar);
  };
}

Term read_condition(Builder& b, MxNode& n) { return is_nonzero({b, n.input(0)}); }

Value* where_tensors(Builder& b, MxNode& n) {
  const auto [then, otherwise] = promoted_pair(b, n, 1);
  return chosen(read_condition(b, n), then, otherwise);
}

Translate where_scalar(bool scalar_first) {
  return [=](Builder& b, MxNode& n) -> Value* {
    const Term x(b, n.input(1));
    const Term scalar = x.like(n.real("scalar", 0));
    return chosen(read_condition(b, n), scalar_first ? scalar : x, scalar_first ? x : scalar);
  };
}

Value* where_scalars(Builder& b, MxNode& n) {
  const Term then(b, b.scalar(n.real("x", 0), DType::kFloat));
  const Term otherwise = then.like(n.real("y", 0));
  return where(read_condition(b, n), then, otherwise);
}

// One function, and the operator names of its forms.
struct NumpyForms {
  BinaryFormula formula;
  std::string_view tensors;
  std::string_view scalar_second = {};
  std::string_view scalar_first = {};
};

}  // namespace

Translations numpy_arithmetic_translations() {
  const NumpyForms functions[] = {
      {numeric(standard("Add")), "_npi_add", "_npi_add_scalar"},
      {numeric(standard("Sub")), "_npi_subtract", "_npi_subtract_scalar", "_npi_rsubtract_scalar"},
      {numeric(standard("Mul")), "_npi_multiply", "_npi_multiply_scalar"},
      {in_floats(standard("Div")), "_npi_true_divide", "_npi_true_divide_scalar", "_npi_rtrue_divide_scalar"},
      {floored_quotient, "_npi_floor_divide", "_npi_floor_divide_scalar", "_npi_rfloor_divide_scalar"},
      {floored_remainder, "_npi_mod", "_npi_mod_scalar", "_npi_rmod_scalar"},
      {standard("Pow"), "_npi_power", "_npi_power_scalar", "_npi_rpower_scalar"},
      {copy_sign, "_npi_copysign", "_npi_copysign_scalar", "_npi_rcopysign_scalar"},
      {in_floats(angle), "_npi_arctan2", "_npi_arctan2_scalar", "_npi_rarctan2_scalar"},
      {in_floats(hypotenuse), "_npi_hypot"},
      {standard("Equal"), "_npi_equal", "_npi_equal_scalar"},
      {differs, "_npi_not_equal", "_npi_not_equal_scalar"},
      {numeric(standard("Greater")), "_npi_greater", "_npi_greater_scalar"},
      {numeric(at_least), "_npi_greater_equal", "_npi_greater_equal_scalar"},
      {numeric(standard("Less")), "_npi_less", "_npi_less_scalar"},
      {numeric(at_most), "_npi_less_equal", "_npi_less_equal_scalar"},
      {logical("And"), "_npi_logical_and", "_npi_logical_and_scalar"},
      {logical("Or"), "_npi_logical_or", "_npi_logical_or_scalar"},
      {logical("Xor"), "_npi_logical_xor", "_npi_logical_xor_scalar"},
      {bitwise("And"), "_npi_bitwise_and"},
      {bitwise("Or"), "_npi_bitwise_or"},
      {bitwise("Xor"), "_npi_bitwise_xor"},
  };
  Translations rows = {
      {"_npi_where", where_tensors},
      {"_npi_where_lscalar", where_scalar(true)},
      {"_npi_where_rscalar", where_scalar(false)},
      {"_npi_where_scalar2", where_scalars},
  };
  for (const NumpyForms& forms : functions) {
    const bool is_division = forms.tensors == "_npi_true_divide";
    rows.push_back({forms.tensors, of_tensors(forms.formula)});
    if (!forms.scalar_second.empty())
      rows.push_back(
          {forms.scalar_second, with_numpy_scalar(forms.formula, false, is_division), expects_its_output});
    if (!forms.scalar_first.empty())
      rows.push_back(
          {forms.scalar_first, with_numpy_scalar(forms.formula, true, is_division), expects_its_output});
  }
  return rows;
}

}  // namespace nnferry::mxnet
