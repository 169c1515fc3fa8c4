// Pack and Unpack as base conversions along the last axis, in int64. DequantizePacked is replaced by its
// constant result.

#include <bit>
#include <numeric>

#include "ops/core/apply.h"
#include "opset/rules.h"
#include "opset/shared/axes.h"

namespace nnferry::opset {
namespace {

// Numbers of `digits` digits in base `radix`, lowest digit first.
struct Notation {
  int64_t radix;
  int64_t digits;

  Term place_values(Builder& b) const {
    Ints powers = {1};
    while (std::ssize(powers) < digits) powers.push_back(powers.back() * radix);
    return {b, b.ints(powers)};
  }

  int64_t bits() const {
    int64_t numbers = 1;
    for (int64_t digit = 0; digit < digits; ++digit) numbers = checked_multiply(numbers, radix);
    return static_cast<int64_t>(std::bit_width(static_cast<uint64_t>(numbers - 1)));
  }

  Term to_digits(Term numbers) const {
    if (digits == 1) return numbers;
    const Term shifted = numbers.unsqueeze({-1}) / place_values(numbers.builder());
    const Term lowest = shifted - shifted / radix * radix;
    return with_last_sizes(lowest, numbers.rank() - 1, {numbers.fixed_size(-1) * digits});
  }

  // Combines digits into numbers. If the last number is short of digits, they are taken to be zeros.
  Term from_digits(Term row) const {
    if (digits == 1) return row;
    const int64_t others = row.rank() - 1;
    const int64_t count = ceil_div(row.fixed_size(-1), digits);
    if (const int64_t lacking = count * digits - row.fixed_size(-1); lacking > 0) {
      const Term shape = size_list(row.builder(), {row.sizes(0, others), lacking});
      row =
          concat({row, shape.apply("ConstantOfShape", {}, {{"value", Tensor::zeros(row.dtype(), {1})}})}, -1);
    }
    const Term numbers = with_last_sizes(row, others, {count, digits});
    return (numbers * place_values(row.builder())).reduce("ReduceSum", {-1}, false);
  }
};

// Codes make up groups, groups are cut into pieces, and pieces make up words.
struct Packing {
  Packing(const Rewrite& r, DType word_type)
      : group{r.integer("radix", int64_t{1} << r.integer("bits", 1)), r.integer("group_size", 1)} {
    const int64_t piece_bits = std::gcd(group.bits(), bit_width(word_type));
    pieces_of_group = {int64_t{1} << piece_bits, group.bits() / piece_bits};
    pieces_of_word = {int64_t{1} << piece_bits, bit_width(word_type) / piece_bits};
  }

  Notation group;
  Notation pieces_of_group{};
  Notation pieces_of_word{};
};

Values pack(Rewrite& r) {
  const DType word_type = dtype_from_code(r.integer("output_type"));
  const Packing packing(r, word_type);
  const Term codes = move_axis(r.input(0).cast(DType::kInt64), r.integer("axis"), -1);
  const Term words =
      packing.pieces_of_word.from_digits(packing.pieces_of_group.to_digits(packing.group.from_digits(codes)));
  return {move_axis(words, -1, r.integer("axis")).cast(word_type)};
}

Values unpack(Rewrite& r) {
  const Packing packing(r, r.input(0).dtype());
  const int64_t count = r.integer("count");
  const int64_t used = ceil_div(count, packing.group.digits) * packing.pieces_of_group.digits;
  const Term words = move_axis(r.input(0).cast(DType::kInt64), r.integer("axis"), -1);
  const Term pieces = packing.pieces_of_word.to_digits(words).slice(-1, 0, used);
  const Term codes = packing.group.to_digits(packing.pieces_of_group.from_digits(pieces)).slice(-1, 0, count);
  return {move_axis(codes, -1, r.integer("axis")).cast(DType::kUint8)};
}

// The weights are decoded with the reference kernel, which is ordinary constant folding.
Values dequantize_packed(Rewrite& r) {
  // An empty input has lost its element type.
  const Datum bytes[] = {r.tensor("x").value().cast(DType::kUint8)};
  return {r.constant(evaluate_node(r.node(), bytes).front().tensor())};
}

constexpr Decomposition kPackDecompositions[] = {
    {"DequantizePacked", dequantize_packed},
    {"Pack", pack},
    {"Unpack", unpack},
};

}  // namespace

Decompositions pack_decompositions() { return kPackDecompositions; }

}  // namespace nnferry::opset
