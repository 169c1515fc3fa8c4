// Functions of one tensor, element by element, and casts.

#include <algorithm>
#include <numbers>

#include "mxnet/to_onnx/math/formulas.h"
#include "mxnet/to_onnx/translation.h"
#include "rewrite/term.h"

namespace nnferry::mxnet {
namespace {

using UnaryFormula = std::function<Term(Term)>;

UnaryFormula standard_unary(const char* op_type) {
  return [=](Term x) { return x.apply(op_type); };
}

Translation exact(std::string_view op, const UnaryFormula& formula) {
  return {op, [=](Builder& b, MxNode& n) -> Value* { return formula({b, n.input(0)}); }, expects_its_output};
}

// MXNet computes these for integers in float32, and truncates the result.
Translation real(std::string_view op, const UnaryFormula& formula) {
  return exact(op, [=](Term x) {
    return is_float(x.dtype()) ? formula(x) : formula(x.cast(DType::kFloat)).cast(x.dtype());
  });
}

Term relu(Term x) { return is_float(x.dtype()) ? x.apply("Relu") : binary("Max", x, 0); }

Value* smooth_l1(Builder& b, MxNode& n) {
  const Term x(b, n.input(0));
  const double sigma = n.real("scalar", 1);
  const double bend = 1 / (sigma * sigma);
  const Term size = x.apply("Abs");
  const Term linear = size - bend / 2;
  const Term quadratic = x * x * (sigma * sigma / 2);
  return where(size > bend, linear, quadratic);
}

Value* quadratic(Builder& b, MxNode& n) {
  const Term x(b, n.input(0));
  return (x * n.real("a", 0) + n.real("b", 0)) * x + n.real("c", 0);
}

DType target_type(MxNode& n) {
  const std::optional<DType> dtype = n.dtype("dtype");
  require(dtype.has_value(), "attribute 'dtype' is missing; MXNet requires it");
  return *dtype;
}

Value* cast(Builder& b, MxNode& n) { return Term(b, n.input(0)).cast(target_type(n)); }

// AMP casts only between float32 and float16, and leaves other types unchanged.
Value* in_mixed_precision(Builder& b, Value* x, DType to) {
  return b.dtype(x) == DType::kFloat || b.dtype(x) == DType::kFloat16 ? Term(b, x).cast(to) : x;
}

Value* amp_cast(Builder& b, MxNode& n) { return in_mixed_precision(b, n.input(0), target_type(n)); }

NodeOutputs amp_multicast(Builder& b, MxNode& n) {
  n.ignore({"num_outputs"});
  const Values inputs = n.inputs();
  const bool narrows = n.flag("cast_narrow");
  const DType preferred = narrows ? DType::kFloat16 : DType::kFloat;
  const DType otherwise = narrows ? DType::kFloat : b.dtype(inputs[0]);
  const DType common = std::ranges::count(inputs, preferred, Builder::dtype) > 0 ? preferred : otherwise;
  Values results;
  for (Value* x : inputs) results.push_back(in_mixed_precision(b, x, common));
  return numbered(results);
}

}  // namespace

Translations unary_translations() {
  using namespace std::numbers;
  return {
      {"Cast", cast, expects_its_shape},
      {"amp_cast", amp_cast, expects_its_shape},
      {"amp_multicast", amp_multicast},
      {"smooth_l1", smooth_l1, expects_its_output},
      {"_contrib_quadratic", quadratic, expects_its_output},

      exact("abs", standard_unary("Abs")),
      exact("logical_not", [](Term x) { return is_nonzero(x).apply("Not").cast(x.dtype()); }),
      exact("negative", standard_unary("Neg")),
      exact("relu", relu),
      exact("sign", standard_unary("Sign")),
      exact("_contrib_sign_ste", standard_unary("Sign")),
      exact("square", [](Term x) { return x * x; }),

      real("ceil", standard_unary("Ceil")),
      real("fix", truncated),
      real("floor", standard_unary("Floor")),
      real("rint", rounded_ties_down),
      real("round", rounded_ties_away),
      real("_contrib_round_ste", rounded_ties_away),
      real("trunc", truncated),

      real("cbrt", cube_root),
      real("rcbrt", [](Term x) { return cube_root(x).apply("Reciprocal"); }),
      real("reciprocal", standard_unary("Reciprocal")),
      real("rsqrt", [](Term x) { return x.apply("Sqrt").apply("Reciprocal"); }),
      real("sqrt", standard_unary("Sqrt")),

      real("exp", standard_unary("Exp")),
      real("expm1", exp_minus_one),
      real("log", standard_unary("Log")),
      real("log10", [](Term x) { return x.apply("Log") / ln10; }),
      real("log1p", log_of_one_plus),
      real("log2", [](Term x) { return x.apply("Log") / ln2; }),

      real("arccos", standard_unary("Acos")),
      real("arccosh", standard_unary("Acosh")),
      real("arcsin", standard_unary("Asin")),
      real("arcsinh", standard_unary("Asinh")),
      real("arctan", standard_unary("Atan")),
      real("arctanh", standard_unary("Atanh")),
      real("cos", standard_unary("Cos")),
      real("cosh", standard_unary("Cosh")),
      real("degrees", [](Term x) { return x * (180 / pi); }),
      real("radians", [](Term x) { return x * (pi / 180); }),
      real("sin", standard_unary("Sin")),
      real("sinh", standard_unary("Sinh")),
      real("tan", standard_unary("Tan")),
      real("tanh", standard_unary("Tanh")),

      real("erf", standard_unary("Erf")),
      real("erfinv", inverse_erf),
      real("gamma", gamma_function),
      real("gammaln", log_gamma),
      real("log_sigmoid", log_sigmoid),
      real("mish", standard_unary("Mish")),
      real("sigmoid", standard_unary("Sigmoid")),
      real("softsign", standard_unary("Softsign")),
  };
}

}  // namespace nnferry::mxnet
