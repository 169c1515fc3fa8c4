// NumPy's functions of one tensor, element by element.

#include <cmath>
#include <limits>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "mxnet/to_onnx/math/formulas.h"
#include "mxnet/to_onnx/numpy/promotion.h"
#include "mxnet/to_onnx/translation.h"

namespace nnferry::mxnet {
namespace {

constexpr double kInfinity = std::numeric_limits<double>::infinity();

// These compute what the classic operator does, in the type of the input.
constexpr std::pair<std::string_view, std::string_view> kRenamed[] = {
    {"_npi_absolute", "abs"},   {"_npi_negative", "negative"}, {"_npi_reciprocal", "reciprocal"},
    {"_npi_sign", "sign"},      {"_npi_square", "square"},     {"_npx_relu", "relu"},
    {"_npx_sigmoid", "sigmoid"}};
// So do these, but MXNet 2 turns integers into floats first.
constexpr std::string_view kReal[] = {
    "_npi_arccos", "_npi_arccosh", "_npi_arcsin", "_npi_arcsinh", "_npi_arctan", "_npi_arctanh", "_npi_cbrt",
    "_npi_ceil",   "_npi_cos",     "_npi_cosh",   "_npi_degrees", "_npi_exp",    "_npi_expm1",   "_npi_fix",
    "_npi_floor",  "_npi_log",     "_npi_log10",  "_npi_log1p",   "_npi_log2",   "_npi_radians", "_npi_rint",
    "_npi_sin",    "_npi_sinh",    "_npi_sqrt",   "_npi_tan",     "_npi_tanh",   "_npi_trunc"};

Translate as_classic(std::string_view classic, bool is_real) {
  return [=](Builder& b, MxNode& n) {
    const Term x(b, n.input(0));
    std::vector<std::string> notes;
    MxNode promoted(n.symbol(), n.node(), {is_real && is_from_mxnet_2(n) ? as_real(x) : x}, notes);
    return find_translation(classic)->translate(b, promoted);
  };
}

Translate test(Term (*holds)(Term)) {
  return [=](Builder& b, MxNode& n) -> Value* { return holds(at_least_float32(as_real({b, n.input(0)}))); };
}

Value* logical_not(Builder& b, MxNode& n) { return is_nonzero({b, n.input(0)}).apply("Not"); }

Value* bitwise_not(Builder& b, MxNode& n) {
  const Term x(b, n.input(0));
  return x.apply(x.dtype() == DType::kBool ? "Not" : "BitwiseNot");
}

Value* around(Builder& b, MxNode& n) {
  const Term x(b, n.input(0));
  // MXNet 2 exports the attribute without its last letter.
  const double scale = std::pow(10, n.integer("decimals", n.integer("decimal", 0)));
  if (scale >= 1 && !is_float(x.dtype())) return x;
  if (scale == 1) return x.apply("Round");
  return ((as_real(x) * scale).apply("Round") / scale).cast(x.dtype());
}

Value* nan_to_num(Builder& b, MxNode& n) {
  constexpr double kLargestFloat16 = 65504;
  n.ignore({"copy"});
  const Term x(b, n.input(0));
  const double largest = x.dtype() == DType::kDouble  ? std::numeric_limits<double>::max()
                         : x.dtype() == DType::kFloat ? std::numeric_limits<float>::max()
                                                      : kLargestFloat16;
  const double for_nan = n.real("nan", 0);
  const std::pair<double, double> replacements[] = {{kInfinity, n.real("posinf", largest)},
                                                    {-kInfinity, n.real("neginf", -largest)}};
  if (!is_float(x.dtype())) return x;
  Term y = where(x.apply("IsNaN"), x.like(for_nan), x);
  for (const auto& [infinity, number] : replacements) y = where(equals(x, infinity), x.like(number), y);
  return y;
}

}  // namespace

Translations numpy_unary_translations() {
  Translations rows = {
      {"_npi_around", around, expects_its_output},
      {"_npi_bitwise_not", bitwise_not},
      {"_npi_isfinite", test([](Term x) { return x.apply("Abs") < kInfinity; })},
      {"_npi_isinf", test([](Term x) { return equals(x.apply("Abs"), kInfinity); })},
      {"_npi_isnan", test([](Term x) { return x.apply("IsNaN"); })},
      {"_npi_isneginf", test([](Term x) { return equals(x, -kInfinity); })},
      {"_npi_isposinf", test([](Term x) { return equals(x, kInfinity); })},
      {"_npi_logical_not", logical_not},
      {"_npi_nan_to_num", nan_to_num, expects_its_output},
  };
  for (const auto& [op, classic] : kRenamed)
    rows.push_back({op, as_classic(classic, false), expects_its_output});
  for (const std::string_view op : kReal)
    rows.push_back({op, as_classic(op.substr(op.rfind('_') + 1), true), expects_its_output});
  return rows;
}

}  // namespace nnferry::mxnet
