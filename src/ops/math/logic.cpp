// Comparisons, logic, bit operators and selection.
#include "base/budget.h"
#include "ops/core/symbolic_elements.h"
#include "ops/math/pairwise.h"
#include "ops/tensor/movement.h"

namespace nnferry {
namespace {

constexpr PairFormula kEqual = {[]<class T>(T a, T b) -> T { return a == b; },
                                [](const Dim& a, const Dim& b) { return flag_of(equal(a, b)); }};
constexpr PairFormula kLess = {[]<class T>(T a, T b) -> T { return a < b; },
                               [](const Dim& a, const Dim& b) { return flag_of(less(a, b)); }};
constexpr PairFormula kGreater = {[]<class T>(T a, T b) -> T { return a > b; },
                                  [](const Dim& a, const Dim& b) { return flag_of(less(b, a)); }};
constexpr PairFormula kLessOrEqual = {[]<class T>(T a, T b) -> T { return a <= b; },
                                      [](const Dim& a, const Dim& b) { return flag_of(less_equal(a, b)); }};
constexpr PairFormula kGreaterOrEqual = {
    []<class T>(T a, T b) -> T { return a >= b; },
    [](const Dim& a, const Dim& b) { return flag_of(less_equal(b, a)); }};

int64_t bits_in_both(int64_t a, int64_t b) { return a & b; }
int64_t bits_in_either(int64_t a, int64_t b) { return a | b; }
int64_t bits_in_one(int64_t a, int64_t b) { return a ^ b; }

constexpr PairFormula kAnd = {bits_in_both, min};
constexpr PairFormula kOr = {bits_in_either, max};
constexpr PairFormula kXor = {bits_in_one, [](const Dim& a, const Dim& b) { return max(a, b) - min(a, b); }};
constexpr PairFormula kBitwiseAnd = {bits_in_both};
constexpr PairFormula kBitwiseOr = {bits_in_either};
constexpr PairFormula kBitwiseXor = {bits_in_one};

// A shift by a negative amount, or by the width or more, moves every bit out.
bool shifts_all_out(int64_t amount) { return amount < 0 || amount >= 64; }

int64_t shift_left(int64_t bits, int64_t amount) { return shifts_all_out(amount) ? 0 : bits << amount; }

int64_t shift_right_signed(int64_t bits, int64_t amount) {
  return bits >> (shifts_all_out(amount) ? 63 : amount);
}

int64_t shift_right_unsigned(int64_t bits, int64_t amount) {
  return shifts_all_out(amount) ? 0 : static_cast<int64_t>(static_cast<uint64_t>(bits) >> amount);
}

Pairwise read_bit_shift(const Operands& op) {
  enum class Direction { kLeft, kRight };
  if (op.choice<Direction>("direction", {"LEFT", "RIGHT"}) == Direction::kLeft) return {{shift_left}};
  return {{is_unsigned(op.dtype(0)) ? shift_right_unsigned : shift_right_signed}};
}

struct Equal {
  Pairwise numbers;

  static Equal read(const Operands& op) { return {Pairwise::binary<kEqual>(op)}; }

  void infer(Infer& c) const { numbers.infer(c); }

  void eval(Eval& c) const {
    if (c.input(0).dtype() != DType::kString) return numbers.eval(c);
    const Tensor a = numbers.broadcasting.expanded(c, 0);
    const Tensor b = numbers.broadcasting.expanded(c, 1);
    std::vector<uint8_t> same(a.size());
    std::ranges::transform(a.strings(), b.strings(), same.begin(), std::equal_to<>());
    c.set(0, std::move(same));
  }
};

Dim select_dim(const Dim& condition, const Dim& if_true, const Dim& if_false) {
  if (condition.is_constant()) return condition == 0 ? if_false : if_true;
  if (if_true == if_false) return if_true;
  const bool both_are_sizes = less(0, if_true) == Truth::kYes && less(0, if_false) == Truth::kYes;
  return both_are_sizes ? Dim::unknown() : Dim::unknown_integer();
}

struct Where {
  Broadcasting broadcasting;

  static Where read(const Operands& /*op*/) { return {}; }

  void infer(Infer& c) const {
    broadcasting.infer(c);
    track_elementwise(
        c, 3, [](std::span<const Dim> values) { return select_dim(values[0], values[1], values[2]); });
  }

  void eval(Eval& c) const {
    const Elements<int64_t> condition = broadcasting.expanded(c, 0).as<int64_t>();
    const int64_t count = std::ssize(condition);
    const Tensor choices[] = {broadcasting.expanded(c, 1).reshaped({count}),
                              broadcasting.expanded(c, 2).reshaped({count})};
    Ints positions(affordable<int64_t>(count));
    for (int64_t i = 0; i < count; ++i) positions[i] = condition[i] != 0 ? i : count + i;
    c.set(0, take(concatenate(choices, 0), c.output_shape(0), positions));
  }
};

constexpr Operator kLogicOperators[] = {
    define<Equal::read>("Equal", kBroadcastingOp, OpClass::kCommutative, OpClass::kComparison),
    define<Pairwise::binary<kLess>>("Less", kBroadcastingOp, OpClass::kComparison),
    define<Pairwise::binary<kGreater>>("Greater", kBroadcastingOp, OpClass::kComparison),
    define<Pairwise::binary<kLessOrEqual>>("LessOrEqual", kBroadcastingOp, OpClass::kComparison),
    define<Pairwise::binary<kGreaterOrEqual>>("GreaterOrEqual", kBroadcastingOp, OpClass::kComparison),
    define<Pairwise::binary<kAnd>>("And", kBroadcastingOp, OpClass::kCommutative),
    define<Pairwise::binary<kOr>>("Or", kBroadcastingOp, OpClass::kCommutative),
    define<Pairwise::binary<kXor>>("Xor", kBroadcastingOp, OpClass::kCommutative),
    define<Pairwise::binary<kBitwiseAnd>>("BitwiseAnd", kBroadcastingOp, OpClass::kCommutative),
    define<Pairwise::binary<kBitwiseOr>>("BitwiseOr", kBroadcastingOp, OpClass::kCommutative),
    define<Pairwise::binary<kBitwiseXor>>("BitwiseXor", kBroadcastingOp, OpClass::kCommutative),
    define<read_bit_shift>("BitShift", kBroadcastingOp),
    define<Where::read>("Where", kBroadcastingOp, OpClass::kExact),
};

}  // namespace

Operators logic_operators() { return kLogicOperators; }

}  // namespace nnferry
