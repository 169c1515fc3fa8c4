// Element-wise functions that have no parameters.
#include <cmath>

#include "ops/core/operator.h"
#include "ops/core/scalar_formulas.h"
#include "ops/core/symbolic_elements.h"

namespace nnferry {
namespace {

template <class T>
using UnarySignature = T(T);

struct Unary {
  WideFormula<UnarySignature> numeric;
  Dim (*symbolic)(const Dim&) = nullptr;

  void infer(Infer& c) const {
    c.set_shape(0, c.shape(0));
    if (symbolic == nullptr) return;
    track_elementwise(c, 1, [&](std::span<const Dim> values) { return symbolic(values[0]); });
  }

  void eval(Eval& c) const {
    numeric.with_type(c.input(0).dtype(), [&]<class T>(T, T (*formula)(T)) {
      std::vector<T> values = c.input(0).as<T>().copy();
      for (T& value : values) value = formula(value);
      c.set(0, std::move(values));
    });
  }
};

template <const Unary& kUnary>
Unary exact(const Operands& /*op*/) {
  return kUnary;
}

template <double (*kFormula)(double)>
Unary real(const Operands& /*op*/) {
  return {kFormula};
}

constexpr Unary kAbs = {kMagnitude, [](const Dim& x) { return max(x, -x); }};
constexpr Unary kNeg = {kNegated, [](const Dim& x) { return -x; }};
constexpr Unary kRelu = {[]<class T>(T x) -> T { return std::max<T>(x, 0); }};
constexpr Unary kSign = {[]<class T>(T x) -> T { return std::isnan(x) ? x : (x > T{0}) - (T{0} > x); }};
constexpr Unary kNot = {[](int64_t x) -> int64_t { return 1 - x; }, [](const Dim& x) { return 1 - x; }};
constexpr Unary kBitwiseNot = {[](int64_t x) -> int64_t { return ~x; }};

double reciprocal(double x) { return 1 / x; }
double is_nan(double x) { return std::isnan(x) ? 1 : 0; }
double sigmoid(double x) { return 1 / (1 + std::exp(-x)); }
double softplus(double x) { return log_add_exp(x, 0); }
double softsign(double x) { return x / (1 + std::abs(x)); }
double mish(double x) { return x * std::tanh(softplus(x)); }
double hard_swish(double x) { return x * std::clamp(x / 6 + 0.5, 0.0, 1.0); }

constexpr Operator kUnaryOperators[] = {
    define<exact<kAbs>>("Abs"),
    define<exact<kNeg>>("Neg"),
    define<exact<kSign>>("Sign"),
    define<exact<kRelu>>("Relu"),
    define<exact<kNot>>("Not"),
    define<exact<kBitwiseNot>>("BitwiseNot"),
    define<real<std::ceil>>("Ceil"),
    define<real<std::floor>>("Floor"),
    define<real<std::nearbyint>>("Round"),
    define<real<reciprocal>>("Reciprocal"),
    define<real<std::sqrt>>("Sqrt"),
    define<real<std::exp>>("Exp"),
    define<real<std::expm1>>("Expm1"),
    define<real<std::log>>("Log"),
    define<real<std::log1p>>("Log1p"),
    define<real<std::erf>>("Erf"),
    define<real<std::sin>>("Sin"),
    define<real<std::cos>>("Cos"),
    define<real<std::tan>>("Tan"),
    define<real<std::asin>>("Asin"),
    define<real<std::acos>>("Acos"),
    define<real<std::atan>>("Atan"),
    define<real<std::sinh>>("Sinh"),
    define<real<std::cosh>>("Cosh"),
    define<real<std::tanh>>("Tanh"),
    define<real<std::asinh>>("Asinh"),
    define<real<std::acosh>>("Acosh"),
    define<real<std::atanh>>("Atanh"),
    define<real<is_nan>>("IsNaN"),
    define<real<sigmoid>>("Sigmoid"),
    define<real<softplus>>("Softplus"),
    define<real<softsign>>("Softsign"),
    define<real<mish>>("Mish"),
    define<real<hard_swish>>("HardSwish"),
};

}  // namespace

Operators unary_operators() { return kUnaryOperators; }

}  // namespace nnferry
