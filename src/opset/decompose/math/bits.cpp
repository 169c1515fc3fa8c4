// CastLike and BitCast, and the bitwise operators as arithmetic in int64.

#include <algorithm>

#include "opset/shared/elementwise.h"

namespace nnferry::opset {
namespace {

Values cast_like(Rewrite& r) {
  const DType type = r.input(1).dtype();
  if (r.input(0).fact().dtype == type) return {r.input(0)};
  Attributes attributes = {{"to", static_cast<int>(type)}};
  if (r.has("saturate")) attributes.emplace_back("saturate", r.integer("saturate"));
  if (r.has("round_mode")) attributes.emplace_back("round_mode", r.text("round_mode"));
  return {r.input(0).apply("Cast", {}, std::move(attributes))};
}

Values bit_cast(Rewrite& r) {
  const DType from = r.input(0).dtype(), to = dtype_from_code(r.integer("to"));
  if (from != to && !(is_integer(to) && (is_integer(from) || from == DType::kBool)))
    unsupported("only BitCast, from opset 26 on, reads the bits of {} as {}", name_of(from), name_of(to));
  return {r.input(0).cast(to)};
}

constexpr int64_t kAllBitsOut = 64;

// Looks up `entry(amount)` in a constant table, for shift amounts from 0 to kAllBitsOut.
Term by_amount(Term amount, int64_t (*entry)(int64_t)) {
  Ints table = iota(kAllBitsOut + 1);
  std::ranges::transform(table, table.begin(), entry);
  return Term(amount.builder(), amount.builder().ints(table)).gather(0, amount);
}

int64_t power_of_two(int64_t amount) { return amount == kAllBitsOut ? 0 : int64_t{1} << amount; }

// An arithmetic shift rounds down but Div rounds towards zero, so a negative number gets 1 added before the
// division and subtracted after it.
Term shifted_right(Term x, Term amount) {
  const Term is_negative = (x.cast(DType::kFloat) < 0).cast(DType::kInt64);
  const Term divisor = by_amount(amount, [](int64_t n) -> int64_t { return n < 63 ? power_of_two(n) : 1; });
  const Term keeps_any = by_amount(amount, [](int64_t n) -> int64_t { return n < 63 ? 1 : 0; });
  return (x + is_negative) / divisor * keeps_any - is_negative;
}

Values bit_shift(Rewrite& r) {
  const DType type = r.input(0).dtype();
  const Term x = r.input(0).cast(DType::kInt64);
  const Term given = r.input(1).cast(DType::kFloat);
  const Term amount =
      (clipped(given, 0, kAllBitsOut) + (given < 0).cast(DType::kFloat) * kAllBitsOut).cast(DType::kInt64);
  if (r.text("direction") == "LEFT") return {(x * by_amount(amount, power_of_two)).cast(type)};
  if (type != DType::kUint64) return {shifted_right(x, amount).cast(type)};

  // A uint64 with its top bit set is 2^64 too small as an int64, so 2^(64 - amount) is added back.
  const Term has_top_bit = (x.cast(DType::kFloat) < 0).cast(DType::kInt64);
  const Term missing = by_amount(amount, [](int64_t n) { return power_of_two(kAllBitsOut - n); });
  return {(shifted_right(x, amount) + has_top_bit * missing).cast(type)};
}

// The bits at these indices, as 0 or 1 along a new last axis.
Term bits_of(Term x, Term bit_indices) {
  const Term column = x.unsqueeze({-1});
  return shifted_right(column, bit_indices) - shifted_right(column, bit_indices + 1) * 2;
}

// Bitwise AND. Runtimes may sum integers as doubles, so at most 32 bits are summed at once.
Term common_bits(Rewrite& r, Term a, Term b) {
  const int width = bit_width(r.input(0).dtype());
  const Term low = r.term(r.ints(iota(std::min(width, 32))));
  const auto word = [&](Term bit_indices) {
    const Term weighted = bits_of(a, bit_indices) * bits_of(b, bit_indices) * by_amount(low, power_of_two);
    return weighted.reduce("ReduceSum", {-1}, /*keep_axes=*/false);
  };
  return width <= 32 ? word(low) : word(low) + word(low + 32) * 0x1p32;
}

Values bitwise(Rewrite& r) {
  const Term a = r.input(0).cast(DType::kInt64), b = r.input(1).cast(DType::kInt64);
  const Term common = common_bits(r, a, b);
  const Term y = r.node().is("BitwiseAnd") ? common : a + b - times(common, r.node().is("BitwiseOr") ? 1 : 2);
  return {y.cast(r.input(0).dtype())};
}

Values bitwise_not(Rewrite& r) { return {(-1 - as_signed(r.input(0))).cast(r.input(0).dtype())}; }

constexpr Decomposition kBitsDecompositions[] = {
    {"BitCast", bit_cast},  {"BitShift", bit_shift}, {"BitwiseAnd", bitwise}, {"BitwiseNot", bitwise_not},
    {"BitwiseOr", bitwise}, {"BitwiseXor", bitwise}, {"CastLike", cast_like},
};

}  // namespace

Decompositions bits_decompositions() { return kBitsDecompositions; }

}  // namespace nnferry::opset
