// Reductions and cumulative operators.

#include "opset/shared/elementwise.h"

namespace nnferry::opset {
namespace {

// Another reduction over the node's axes.
Term reduced(Rewrite& r, const std::string& op_type, Term x, bool keep_axes) {
  Attributes attributes = {{"keepdims", keep_axes}};
  if (r.flag("noop_with_empty_axes")) attributes.emplace_back("noop_with_empty_axes", 1);
  return x.apply(op_type, {r.node().input(1)}, std::move(attributes));
}

Term total(Rewrite& r, Term x) { return reduced(r, "ReduceSum", x, r.flag("keepdims")); }
Term as_real(Term x) { return is_float(x.dtype()) ? x : x.cast(DType::kDouble); }

Term l1_norm(Rewrite& r, Term x) { return total(r, x.apply("Abs")); }
Term sum_of_squares(Rewrite& r, Term x) { return total(r, x * x); }
Term l2_norm(Rewrite& r, Term x) { return sum_of_squares(r, as_real(x)).apply("Sqrt"); }
Term log_sum(Rewrite& r, Term x) { return total(r, x).apply("Log"); }

Term log_sum_exp(Rewrite& r, Term x) {
  const Term top = made_finite(reduced(r, "ReduceMax", x, /*keep_axes=*/true));
  return total(r, (x - top).apply("Exp")).apply("Log") + (r.flag("keepdims") ? top : total(r, top));
}

Term mean(Rewrite& r, Term x) {
  const Term sum = total(r, x);
  if (!r.is_known("axes") || r.integers("axes").empty()) {
    const Term results = binary("Max", sum.apply("Size"), 1);
    return sum / (x.apply("Size") / results).cast(x.dtype());
  }
  std::optional<Term> count;
  for (const int64_t axis : r.integers("axes")) count = count ? *count * x.size(axis) : x.size(axis);
  return sum / count->squeeze({0}).cast(x.dtype());
}

Values smallest(Rewrite& r) {
  if (!is_float(r.input(0).dtype())) unsupported("only floats can be negated without overflow");
  return {-reduced(r, "ReduceMax", -r.input(0), r.flag("keepdims"))};
}

// A prefix scan in log2(length) rounds, each of which doubles the range that an element covers. A product
// with a triangular matrix of ones would take fewer nodes, but would spread NaN and infinities to earlier
// elements.
Term cumulative(Rewrite& r, Term x, Term (*combine)(Term, Term), double start) {
  const int64_t axis = normalize_axis(r.integer("axis"), x.rank());
  const int64_t length = x.fixed_size(axis);
  const bool reverse = r.flag("reverse");
  const auto part = [&](int64_t first, int64_t last) {
    return reverse ? x.slice(axis, length - last, length - first) : x.slice(axis, first, last);
  };
  const auto joined = [&](Term early, Term late) {
    return reverse ? concat({late, early}, axis) : concat({early, late}, axis);
  };
  if (r.flag("exclusive") && length > 0)
    x = joined(x.like(start).apply("Expand", {part(0, 1).sizes()}), part(0, length - 1));
  for (int64_t reach = 1; reach < length; reach *= 2) {
    const Term earlier = part(0, length - reach), later = part(reach, length);
    const Term combined = combine(earlier, later);
    x = joined(part(0, reach), combined);
  }
  return x;
}

Term log_add_exp(Term a, Term b) {
  const Term gap = (made_finite(a) - made_finite(b)).apply("Abs");
  return binary("Max", a, b) + (-gap).apply("Exp").apply("Log1p");
}

Term cumulative_sum(Rewrite& r, Term x) {
  return cumulative(
      r, as_signed(x), [](Term a, Term b) { return a + b; }, 0);
}

Term cumulative_product(Rewrite& r, Term x) {
  return cumulative(
      r, as_signed(x), [](Term a, Term b) { return a * b; }, 1);
}

Term cumulative_log_sum_exp(Rewrite& r, Term x) { return cumulative(r, x, log_add_exp, -kInfinity); }

constexpr Decomposition kReduceDecompositions[] = {
    {"CumProd", in_float32_or_wider<cumulative_product>},
    {"CumSum", in_float32_or_wider<cumulative_sum>},
    {"LogCumSumExp", in_float32_or_wider<cumulative_log_sum_exp>},
    {"ReduceL1", in_float32_or_wider<l1_norm>},
    {"ReduceL2", in_float32_or_wider<l2_norm>},
    {"ReduceLogSum", in_float32_or_wider<log_sum>},
    {"ReduceLogSumExp", in_float32_or_wider<log_sum_exp>},
    {"ReduceMean", in_float32_or_wider<mean>},
    {"ReduceMin", smallest},
    {"ReduceSumSquare", in_float32_or_wider<sum_of_squares>},
};

}  // namespace

Decompositions reduce_decompositions() { return kReduceDecompositions; }

}  // namespace nnferry::opset
