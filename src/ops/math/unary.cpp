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
    define<exact<kAbs>>("Abs", kUnaryOp, OpClass::kExact, OpClass::kNonNegative),
    define<exact<kNeg>>("Neg", kUnaryOp, OpClass::kExact),
    define<exact<kSign>>("Sign", kUnaryOp, OpClass::kDiscontinuous),
    define<exact<kRelu>>("Relu", kUnaryOp, OpClass::kExact, OpClass::kNonNegative),
    define<exact<kNot>>("Not", kUnaryOp),
    define<exact<kBitwiseNot>>("BitwiseNot", kUnaryOp),
    define<real<std::ceil>>("Ceil", kUnaryOp, OpClass::kRoundsToInteger, OpClass::kDiscontinuous),
    define<real<std::floor>>("Floor", kUnaryOp, OpClass::kRoundsToInteger, OpClass::kDiscontinuous),
    define<real<std::nearbyint>>("Round", kUnaryOp, OpClass::kRoundsToInteger, OpClass::kDiscontinuous),
    define<real<reciprocal>>("Reciprocal", kUnaryOp, OpClass::kSingularAtZero),
    define<real<std::sqrt>>("Sqrt", kUnaryOp, OpClass::kSingularAtZero),
    define<real<std::exp>>("Exp", kUnaryOp),
    define<real<std::expm1>>("Expm1", kUnaryOp),
    define<real<std::log>>("Log", kUnaryOp, OpClass::kSingularAtZero),
    define<real<std::log1p>>("Log1p", kUnaryOp),
    define<real<std::erf>>("Erf", kUnaryOp),
    define<real<std::sin>>("Sin", kUnaryOp),
    define<real<std::cos>>("Cos", kUnaryOp),
    define<real<std::tan>>("Tan", kUnaryOp),
    define<real<std::asin>>("Asin", kUnaryOp),
    define<real<std::acos>>("Acos", kUnaryOp),
    define<real<std::atan>>("Atan", kUnaryOp),
    define<real<std::sinh>>("Sinh", kUnaryOp),
    define<real<std::cosh>>("Cosh", kUnaryOp),
    define<real<std::tanh>>("Tanh", kUnaryOp),
    define<real<std::asinh>>("Asinh", kUnaryOp),
    define<real<std::acosh>>("Acosh", kUnaryOp),
    define<real<std::atanh>>("Atanh", kUnaryOp),
    define<real<is_nan>>("IsNaN", kUnaryOp),
    define<real<sigmoid>>("Sigmoid", kUnaryOp),
    define<real<softplus>>("Softplus", kUnaryOp),
    define<real<softsign>>("Softsign", kUnaryOp),
    define<real<mish>>("Mish", kUnaryOp),
    define<real<hard_swish>>("HardSwish", kUnaryOp),
};

}  // namespace

Operators unary_operators() { return kUnaryOperators; }

}  // namespace nnferry
