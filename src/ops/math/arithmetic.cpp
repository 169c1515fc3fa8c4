#include <cmath>

#include "ops/core/symbolic_elements.h"
#include "ops/math/pairwise.h"

namespace nnferry {
namespace {

constexpr auto kQuotient = []<class T>(T a, T b) -> T {
  if constexpr (std::is_integral_v<T>) require(b != 0, "integer division by zero");
  // Dividing the lowest integer by -1 would overflow.
  if (std::is_signed_v<T> && b == static_cast<T>(-1)) return kNegated(a);
  return a / b;
};

// Has the sign of the dividend.
constexpr auto kRemainder = []<class T>(T a, T b) -> T {
  if constexpr (std::is_integral_v<T>) {
    return kMinus(a, kTimes(kQuotient(a, b), b));
  } else {
    return std::fmod(a, b);
  }
};

// Has the sign of the divisor.
constexpr auto kModulus = []<class T>(T a, T b) -> T {
  const T remainder = kRemainder(a, b);
  if (remainder == 0) return static_cast<T>(std::copysign(0.0, b));
  return std::signbit(remainder) == std::signbit(b) ? remainder : remainder + b;
};

// Rounds towards zero, where floor_div rounds down.
Dim truncated_quotient(const Dim& a, const Dim& b) {
  if (floor_mod(a, b) == 0) return floor_div(a, b);
  const auto by_positive = [&](const Dim& divisor) {
    if (is_shown_non_negative(a)) return floor_div(a, divisor);
    return floor_div(max(a, 0), divisor) - floor_div(max(-a, 0), divisor);
  };
  if (is_shown_non_negative(b)) return by_positive(b);
  return is_shown_non_negative(-b) ? -by_positive(-b) : Dim::unknown_integer();
}

Dim truncated_remainder(const Dim& a, const Dim& b) { return a - truncated_quotient(a, b) * b; }

constexpr PairFormula kAdd = {kPlus, [](const Dim& a, const Dim& b) { return a + b; }};
constexpr PairFormula kSub = {kMinus, [](const Dim& a, const Dim& b) { return a - b; }};
constexpr PairFormula kMul = {kTimes, [](const Dim& a, const Dim& b) { return a * b; }};
constexpr PairFormula kDiv = {kQuotient, truncated_quotient};
constexpr PairFormula kFloorMod = {kModulus, floor_mod};
constexpr PairFormula kTruncatedMod = {kRemainder, truncated_remainder};
constexpr PairFormula kPairMin = {kSmaller, min};
constexpr PairFormula kPairMax = {kLarger, max};

Pairwise read_mod(const Operands& op) {
  const int64_t fmod = op.integer("fmod");
  require(fmod == 0 || fmod == 1, "'fmod' must be 0 or 1, not {}", fmod);
  require(fmod == 1 || op.version() >= 28 || !is_float(op.dtype(0)),
          "floating-point inputs need fmod=1 before version 28");
  return {fmod == 1 ? kTruncatedMod : kFloorMod};
}

// Exponentiation by squaring. It is exact, and wraps around as repeated multiplication would.
int64_t natural_power(int64_t base, int64_t exponent) {
  int64_t power = 1;
  for (auto bits = static_cast<uint64_t>(exponent); bits != 0; bits >>= 1) {
    if ((bits & 1) != 0) power = kTimes(power, base);
    base = kTimes(base, base);
  }
  return power;
}

int64_t integer_power(int64_t base, int64_t exponent) {
  if (exponent >= 0) return natural_power(base, exponent);
  return natural_power(kQuotient(int64_t{1}, base), kNegated(exponent));
}

double real_power(double base, double exponent) { return std::pow(base, exponent); }

// The exponent may have a different element type than the base.
Pairwise read_pow(const Operands& op) {
  const Broadcasting broadcasting = Broadcasting::of_binary(op);
  if (!is_integer(op.dtype(0)) || !is_integer(op.dtype(1))) return {{real_power}, broadcasting};
  return {{is_unsigned(op.dtype(1)) ? natural_power : integer_power}, broadcasting};
}

struct Mean {
  Pairwise sum;

  static Mean read(const Operands& op) { return {Pairwise::variadic<kAdd>(op)}; }

  void infer(Infer& c) const { sum.infer(c); }

  void eval(Eval& c) const {
    std::vector<double> values = sum.wide_result(c).as<double>().copy();
    for (double& value : values) value /= static_cast<double>(c.input_count());
    c.set(0, std::move(values));
  }
};

constexpr Operator kArithmeticOperators[] = {
    define<Pairwise::binary<kAdd>>("Add", kBroadcastingOp, OpClass::kCommutative),
    define<Pairwise::binary<kSub>>("Sub", kBroadcastingOp),
    define<Pairwise::binary<kMul>>("Mul", kBroadcastingOp, OpClass::kCommutative),
    define<Pairwise::binary<kDiv>>("Div", kBroadcastingOp),
    define<read_mod>("Mod", kBroadcastingOp, OpClass::kDiscontinuous),
    define<read_pow>("Pow", kBroadcastingOp),
    define<Pairwise::variadic<kAdd>>("Sum", kBroadcastingOp),
    define<Pairwise::variadic<kPairMin>>("Min", kBroadcastingOp, OpClass::kExact),
    define<Pairwise::variadic<kPairMax>>("Max", kBroadcastingOp, OpClass::kExact),
    define<Mean::read>("Mean", kBroadcastingOp),
};

}  // namespace

Operators arithmetic_operators() { return kArithmeticOperators; }

}  // namespace nnferry
