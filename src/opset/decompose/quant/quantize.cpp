// The standard quantized operators as plain arithmetic. Sums of products stay exact.

#include <algorithm>
#include <cstdlib>
#include <functional>

#include "ops/core/scalar_formulas.h"
#include "opset/rules.h"
#include "opset/shared/indices.h"
#include "opset/shared/quantization.h"

namespace nnferry::opset {
namespace {

// Reshapes a vector so that it broadcasts along the first of `rank` axes.
Term along_first_of(Term parameter, int64_t rank) {
  return is_single(parameter) ? as_scalar(parameter) : parameter.unsqueeze(iota(rank - 1, 1));
}

// Reshapes or repeats a scale or zero point of the QuantizeLinear or DequantizeLinear node `of`, so that it
// broadcasts to the data.
Term spread(const Rewrite& of, Term parameter) {
  if (is_single(parameter)) return as_scalar(parameter);
  Builder& b = parameter.builder();
  const Term x(b, of.node().input(0));
  const int64_t axis = normalize_axis(of.integer("axis", 1), x.rank());
  const int64_t block_size = of.integer("block_size", 0);
  if (block_size == 0) return along_first_of(parameter, x.rank() - axis);
  if (!x.dim(axis).is_constant()) return take(parameter, axis, positions(x.size(axis)) / block_size);
  Ints blocks = iota(x.fixed_size(axis));
  for (int64_t& block : blocks) block /= block_size;
  return parameter.gather(axis, b.ints(blocks));
}

// The zero point at input `position` as float32, or nullopt if it is absent or all zeros.
std::optional<Term> offset_at(Rewrite& r, const Node& node, size_t position) {
  if (node.input(position) == nullptr) return std::nullopt;
  const Term zero_point = r.term(node.input(position));
  if (const std::optional<Tensor>& known = zero_point.fact().constant) {
    if (std::ranges::count(known->as<float>(), 0) == known->size()) return std::nullopt;
  }
  return widened(zero_point, DType::kFloat);
}

Term nearest_quantized(Term steps, std::optional<Term> offset, DType type) {
  const IntegerRange range(type);
  const Term rounded = steps.apply("Round");
  return (offset ? rounded + *offset : rounded)
      .apply("Clip",
             {steps.like(static_cast<double>(range.lowest)), steps.like(static_cast<double>(range.highest))});
}

// x / scale of the QuantizeLinear node `of`, in float32.
Term steps_of(Rewrite& r, Rewrite& of) {
  const DType precision = division_type(of);
  const Term scale = widened(r.term(of.node().input(1)), DType::kFloat).cast(precision);
  return (r.term(of.node().input(0)).cast(precision) / spread(of, scale)).cast(DType::kFloat);
}

std::optional<Term> spread_offset(Rewrite& r, const Rewrite& of) {
  const std::optional<Term> offset = offset_at(r, of.node(), 2);
  return offset ? std::optional(spread(of, *offset)) : std::nullopt;
}

Values quantize_linear(Rewrite& r) {
  const DType type = quantized_type(r);
  const Term steps = steps_of(r, r);
  const std::optional<Term> offset = spread_offset(r, r);
  if (is_integer(type)) return {nearest_quantized(steps, offset, type).cast(type)};
  const Term shifted = offset ? steps + *offset : steps;
  return {shifted.apply("Cast", {}, {{"to", static_cast<int>(type)}, {"saturate", r.flag("saturate")}})};
}

// Quantized values of less than a byte that come straight from a QuantizeLinear never take their own type.
Term quantized_as_floats(Rewrite& r) {
  const Term quantized = r.input(0);
  Node* producer = r.node().input(0)->producer();
  if (!is_integer(quantized.dtype()) || bit_width(quantized.dtype()) >= 8 || producer == nullptr ||
      !producer->is("QuantizeLinear"))
    return widened(quantized, DType::kFloat);
  Rewrite quantize(r.model(), *producer, nullptr, r.target());
  const Term steps = steps_of(r, quantize);
  return nearest_quantized(steps, spread_offset(r, quantize), quantized.dtype());
}

Values dequantize_linear(Rewrite& r) {
  const DType stated = dtype_from_code(r.integer("output_dtype"));
  const Term quantized = quantized_as_floats(r);
  const std::optional<Term> offset = spread_offset(r, r);
  const Term steps = offset ? quantized - *offset : quantized;
  const Term values = steps * spread(r, widened(r.input(1), DType::kFloat));
  return {values.cast(stated != DType::kUnknown ? stated : r.input(1).dtype())};
}

Values dynamic_quantize_linear(Rewrite& r) {
  const Term x = r.input(0);
  const Term below = (-x.apply("ReduceMin", {}, {{"keepdims", 0}})).apply("Relu");
  const Term range = x.apply("ReduceMax", {}, {{"keepdims", 0}}).apply("Relu") + below;
  const Term one_if_all_zero = 1 - (range > 0).cast(DType::kFloat);
  const Term scale = range / 255 + one_if_all_zero;
  const Term zero_point = below.apply("QuantizeLinear", {scale});
  return {x.apply("QuantizeLinear", {scale, zero_point}), scale, zero_point};
}

// Float32 holds every integer up to 2^24, and a quantized value lies at most 255 from its zero point.
constexpr int64_t kExactInFloat = 1 << 24;
constexpr int64_t kLargestStep = 255;
constexpr int64_t kDigitBase = 16;

using Product = std::function<Term(Term, Term)>;

// How large one sum of a product can get.
struct SumLimits {
  int64_t terms;
  int64_t weights;  // the sum of the magnitudes of its right factors
};

// Trained weights are far smaller on average than their type allows. Each filter lies along `filter_axis`,
// which is the first axis or the last.
SumLimits sum_limits(Rewrite& r, size_t position, size_t zero_point, int64_t filter_axis, int64_t terms) {
  const SumLimits at_worst = {terms, checked_multiply(terms, kLargestStep)};
  const std::optional<Tensor>& weights = r.input(position).fact().constant;
  const Value* offset = r.node().input(zero_point);
  if (!weights || weights->rank() < 2 || (offset != nullptr && !offset->fact.constant)) return at_worst;
  const int64_t filters = weights->shape()[normalize_axis(filter_axis, weights->rank())];
  const Ints offsets = offset != nullptr ? offset->fact.constant->ints() : Ints{0};
  const bool has_offset_per_filter = offsets.size() == 1 || std::ssize(offsets) == filters;
  if (weights->size() == 0 || weights->size() != filters * terms || !has_offset_per_filter) return at_worst;

  Ints totals(filters);
  const Elements<int32_t> values = weights->as<int32_t>();
  for (int64_t index = 0; index < weights->size(); ++index) {
    const int64_t filter = filter_axis == 0 ? index / terms : index % filters;
    totals[filter] += std::abs(values[index] - offsets[offsets.size() == 1 ? 0 : filter]);
  }
  return {terms, std::ranges::max(totals)};
}

// The product as int32. Operands are split into two digits until no sum can round.
Term exact_product(const Target& target, Term a, Term b, SumLimits limits, const Product& product) {
  if (target.profile && target.profile->computes_in_float16)
    unsupported("sums of integer products would overflow in float16");
  const auto by_digits = [](Term x, const std::function<Term(Term)>& times_other) {
    const Term high = (x / kDigitBase).apply("Floor");
    const Term high_part = times_other(high) * kDigitBase;
    return high_part + times_other(x - high * kDigitBase);
  };
  const auto sums = [&](Term left, Term right) { return product(left, right).cast(DType::kInt32); };
  if (limits.weights <= kExactInFloat / kLargestStep) return sums(a, b);
  if (limits.weights <= kExactInFloat / kDigitBase)
    return by_digits(a, [&](Term digit) { return sums(digit, b); });
  if (limits.terms > kExactInFloat / (kDigitBase * kDigitBase))
    unsupported("sums of {} products would not be exact in float32", limits.terms);
  return by_digits(a, [&](Term left) { return by_digits(b, [&](Term right) { return sums(left, right); }); });
}

// The input at `position` minus its zero point, as float32. A vector of zero points runs along the first of
// the last `axes` axes.
Term minus_zero_point(Rewrite& r, size_t position, size_t zero_point, int64_t axes) {
  const Term quantized = r.input(position);
  if (!is_integer(quantized.dtype()))
    unsupported("products of {} codes would not be exact", name_of(quantized.dtype()));
  const Term values = quantized.cast(DType::kFloat);
  const std::optional<Term> offset = offset_at(r, r.node(), zero_point);
  if (!offset) return values;
  return values - (offset->rank() > 1 ? *offset : along_first_of(*offset, axes));
}

Term convolved(Rewrite& r, size_t x_zero_point, size_t weights, size_t weight_zero_point) {
  const int64_t rank = r.input(weights).rank();
  int64_t terms = 1;
  for (int64_t axis = 1; axis < rank; ++axis)
    terms = checked_multiply(terms, r.input(weights).fixed_size(axis));
  const Term x = minus_zero_point(r, 0, x_zero_point, 1);
  return exact_product(r.target(), x, minus_zero_point(r, weights, weight_zero_point, rank),
                       sum_limits(r, weights, weight_zero_point, 0, terms),
                       [&](Term a, Term b) { return a.apply("Conv", {b}, r.node().attributes()); });
}

Term multiplied(Rewrite& r, size_t a_zero_point, size_t right, size_t b_zero_point) {
  const Term a = minus_zero_point(r, 0, a_zero_point, 2);
  const Term b = minus_zero_point(r, right, b_zero_point, 1);
  const auto product = [](Term left, Term other) { return left.apply("MatMul", {other}); };
  const std::optional<int64_t> terms = b.dim(b.rank() == 1 ? 0 : -2).constant();
  if (terms && *terms <= kExactInFloat / (kDigitBase * kDigitBase))
    return exact_product(r.target(), a, b, sum_limits(r, right, b_zero_point, -1, *terms), product);
  const DType wide = r.target().has("MatMul", DType::kInt32) ? DType::kInt32 : DType::kDouble;
  const Term wide_a = a.cast(wide);
  return product(wide_a, b.cast(wide)).cast(DType::kInt32);
}

// Quantizes the int32 sums of QLinearConv or QLinearMatMul, whose scale is `scale`.
Term requantized(Rewrite& r, Term sums, Term scale) {
  const Term ratio = scale / as_scalar(widened(r.input("y_scale"), DType::kFloat));
  const Term steps = sums.cast(DType::kFloat) * ratio;
  return steps.apply("QuantizeLinear", {steps.like(1), as_scalar(r.input("y_zero_point"))});
}

Values conv_integer(Rewrite& r) { return {convolved(r, 2, 1, 3)}; }
Values matmul_integer(Rewrite& r) { return {multiplied(r, 2, 1, 3)}; }

Values qlinear_conv(Rewrite& r) {
  const int64_t from_channels = r.input("w").rank() - 1;
  Term sums = convolved(r, 2, 3, 5);
  if (const std::optional<Term> bias = r.optional_input("B"))
    sums = sums + along_first_of(*bias, from_channels);
  const Term weight_scale = along_first_of(r.input("w_scale"), from_channels);
  return {requantized(r, sums, as_scalar(r.input("x_scale")) * weight_scale)};
}

Values qlinear_matmul(Rewrite& r) {
  const auto scale = [&](std::string_view name, int64_t axes) {
    const Term given = widened(r.input(name), DType::kFloat);
    return given.rank() > 1 && !is_single(given) ? given : along_first_of(given, axes);
  };
  const Term a_scale = scale("a_scale", 2);
  const Term both = a_scale * scale("b_scale", 1);
  if (!is_single(both) && (r.input("a").rank() == 1 || r.input("b").rank() == 1))
    unsupported("a product with a vector must have one scale");
  return {requantized(r, multiplied(r, 2, 3, 5), both)};
}

constexpr Decomposition kQuantizeDecompositions[] = {
    {"ConvInteger", conv_integer},
    {"DequantizeLinear", dequantize_linear},
    {"DynamicQuantizeLinear", dynamic_quantize_linear},
    {"MatMulInteger", matmul_integer},
    {"QLinearConv", qlinear_conv},
    {"QLinearMatMul", qlinear_matmul},
    {"QuantizeLinear", quantize_linear},
};

}  // namespace

Decompositions quantize_decompositions() { return kQuantizeDecompositions; }

}  // namespace nnferry::opset
