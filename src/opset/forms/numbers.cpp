#include "opset/forms/numbers.h"

#include <limits>
#include <vector>

#include "ir/op_types.h"
#include "opset/forms/bounds.h"
#include "opset/forms/constant_cache.h"
#include "opset/forms/forms.h"
#include "opset/shared/elementwise.h"
#include "opset/shared/indices.h"

namespace nnferry::opset {
namespace {

// Each of the K results of a TopK takes about fifteen nodes.
constexpr int64_t kMaxSearchRounds = 300;

Term float_input(Rewrite& r, const Node& node, size_t position) {
  const Term x = r.term(node.input(position));
  only_if(x.dtype() != DType::kString && x.dtype() != DType::kDouble);
  return converted(x, DType::kFloat);
}

Term logic_as_arithmetic(Rewrite& r, const Node& node) {
  const Term a = float_input(r, node, 0);
  if (node.is("Not")) return 1 - a;
  const Term b = float_input(r, node, 1);
  if (node.is("And")) return a * b;
  return node.is("Or") ? clipped(a + b, 0, 1) : (a - b).apply("Abs");
}

Term comparison_as_arithmetic(Rewrite& r, const Node& node) {
  const Term a = float_input(r, node, 0), b = float_input(r, node, 1);
  // Rounding keeps the order of two integers, as long as one of them is small.
  if (is_float(node.input(0)->fact.dtype)) {
    r.assume(Assumption::kFiniteValues);
  } else if (!bounds_of(a).is_below(kLargestExactInFloat) && !bounds_of(b).is_below(kLargestExactInFloat)) {
    r.assume(Assumption::kIntegersFitFloat);
  }
  if (node.is("Equal")) return 1 - one_if_positive((a - b).apply("Abs"));
  const Term exceeds = one_if_positive(is_any_of(node, {"Greater", "LessOrEqual"}) ? a - b : b - a);
  return is_any_of(node, {"Greater", "Less"}) ? exceeds : 1 - exceeds;
}

Term towards_zero(Term x) {
  const Term above = x.apply("Relu").apply("Floor");
  return above - (-x).apply("Relu").apply("Floor");
}

Term cast_as_arithmetic(Rewrite& r, const Node& node) {
  const Term x = float_input(r, node, 0);
  const DType to = node.output()->fact.dtype;
  const Bounds bounds = bounds_of(x);
  if (to == DType::kBool) {
    if (!bounds.is_whole) r.assume(Assumption::kFiniteValues);
    return one_if_positive(bounds.low >= 0 ? x : x.apply("Abs"));
  }
  if (is_float(node.input(0)->fact.dtype)) return bounds.is_whole ? x : towards_zero(x);
  if (!bounds.lies_in(integers_of(to))) {
    only_if(bit_width(to) >= 32 && !is_unsigned(to));  // others are cast in order to wrap around
    r.assume(Assumption::kIntegersFitFloat);
  }
  return x;
}

// Adding a half keeps the quotient off whole numbers, for runtimes that multiply by a rounded reciprocal.
Term division_as_arithmetic(Rewrite& r, Node& node) {
  const Term a = float_input(r, node, 0), b = float_input(r, node, 1);
  only_if(bounds_of(b).low >= 1);
  require_fit_in(r, node.input(0), DType::kFloat);
  require_fit_in(r, node.input(1), DType::kFloat);
  const auto floored = [&](Term x) {
    const bool has_room = bounds_of(x).is_below(kLargestExactInFloat / 8);
    return ((has_room ? x + 0.5 : x) / b).apply("Floor");
  };
  const bool truncates = node.is("Div") || r.reader_of(node).flag("fmod");
  const Term quotient =
      truncates && bounds_of(a).low < 0 ? floored(a.apply("Relu")) - floored((-a).apply("Relu")) : floored(a);
  return node.is("Div") ? quotient : a - quotient * b;
}

// The position of `top`, which is the largest element along the axis. That axis is kept.
Term position_of_top(Term x, Term top, int64_t axis, bool takes_last) {
  const Term is_top = 1 - one_if_positive(top - x);
  const Term places = float_positions(x, axis);
  if (takes_last) return (is_top * places).reduce("ReduceMax", {axis});
  const auto size = static_cast<double>(x.fixed_size(axis));
  return size - (is_top * (size - places)).reduce("ReduceMax", {axis});
}

Term searched_input(Rewrite& r, const Node& node, bool wants_largest) {
  r.assume(Assumption::kFiniteValues);
  const Term x = float_input(r, node, 0);
  require_fit_in(r, node.input(0), DType::kFloat);
  return wants_largest ? x : -x;
}

Term arg_extreme_as_arithmetic(Rewrite& r, Node& node) {
  const Rewrite of = r.reader_of(node);
  const Term x = searched_input(r, node, node.is("ArgMax"));
  const int64_t axis = normalize_axis(of.integer("axis"), x.rank());
  const Term top = x.reduce("ReduceMax", {axis});
  const Term found = position_of_top(x, top, axis, of.flag("select_last_index"));
  return of.flag("keepdims") ? found : found.squeeze({axis});
}

// Takes the largest element K times, and replaces it with the lowest float.
Values top_k_as_arithmetic(Rewrite& r, Node& node) {
  const Rewrite of = r.reader_of(node);
  const bool wants_largest = of.flag("largest", true);
  Term x = searched_input(r, node, wants_largest);
  const int64_t axis = normalize_axis(of.integer("axis"), x.rank());
  const int64_t count = of.integer(of.has("K") ? "K" : "k");
  only_if(count > 0 && count <= kMaxSearchRounds);
  std::vector<Term> tops;
  std::vector<Term> places;
  for (int64_t round = 0; round < count; ++round) {
    tops.push_back(x.reduce("ReduceMax", {axis}));
    places.push_back(position_of_top(x, tops.back(), axis, /*takes_last=*/false));
    const Term is_taken = one_if_equal(places.back(), float_positions(x, axis));
    x = binary("Min", x, (is_taken * -2 + 1) * std::numeric_limits<float>::max());
  }
  const Term values = concat(tops, axis);
  return {wants_largest ? values : -values, concat(places, axis)};
}

}  // namespace

Term converted(Term x, DType to) {
  if (!x.fact().constant || x.dtype() == to) return x.cast(to);
  return {x.builder(), x.builder().constant(ConstantCache::cast(*x.fact().constant, to))};
}

void require_fit_in(Rewrite& r, const Value* value, DType carrier) {
  if (is_float(value->fact.dtype) || bounds_of(value).lies_in(integers_of(carrier))) return;
  only_if(!value->fact.constant && carrier != DType::kInt64);
  r.assume(carrier == DType::kFloat ? Assumption::kIntegersFitFloat : Assumption::kIntegersFitInt32);
}

Term one_if_positive(Term x) {
  const Bounds bounds = bounds_of(x);
  if (!bounds.is_whole) return clipped(x, 0, 1).apply("Ceil");
  return bounds.lies_in({0, 1}) ? x : clipped(x, 0, 1);
}

Term one_if_equal(Term a, Term b) { return (1 - (a - b).apply("Abs")).apply("Relu"); }

Term float_positions(Term x, int64_t axis) {
  const int64_t size = x.fixed_size(axis);
  only_if(size <= kMaxListedPositions);
  Ints shape(x.rank(), 1);
  shape[axis] = size;
  return {x.builder(), x.builder().constant(Tensor::of(shape, iota(size)).cast(DType::kFloat))};
}

std::optional<Values> outputs_as_floats(Rewrite& r, Node& node) {
  if (is_any_of(node, {"And", "Not", "Or", "Xor"})) return Values{logic_as_arithmetic(r, node)};
  if (is_any_of(node, {"Equal", "Greater", "GreaterOrEqual", "Less", "LessOrEqual"}))
    return Values{comparison_as_arithmetic(r, node)};
  if (is_any_of(node, {"ArgMax", "ArgMin"})) return Values{arg_extreme_as_arithmetic(r, node)};
  if (node.is("TopK")) return top_k_as_arithmetic(r, node);
  if (node.output() == nullptr || is_float(node.output()->fact.dtype)) return std::nullopt;
  if (node.is("Cast")) return Values{cast_as_arithmetic(r, node)};
  if (is_any_of(node, {"Div", "Mod"})) return Values{division_as_arithmetic(r, node)};
  return std::nullopt;
}

}  // namespace nnferry::opset
