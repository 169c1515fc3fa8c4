// NumPy's reductions. Their results may have rank 0.

#include <algorithm>
#include <string>
#include <vector>

#include "mxnet/to_onnx/math/formulas.h"
#include "mxnet/to_onnx/numpy/promotion.h"
#include "mxnet/to_onnx/tensor/shaping.h"

namespace nnferry::mxnet {
namespace {

// An empty list reduces nothing.
Ints read_axes(MxNode& n, Term x) {
  if (n.has("initial")) unsupported("attribute 'initial' is set; MXNet does not compute that either");
  return n.has("axis") ? normalize_axes(n.tuple("axis"), x.rank()) : iota(x.rank());
}

Term numpy_reduced(MxNode& n, Term x, const std::string& op_type) {
  return x.reduce(op_type, read_axes(n, x), n.flag("keepdims"));
}

DType total_type(MxNode& n, Term x) {
  return n.dtype("dtype").value_or(x.dtype() == DType::kBool ? DType::kInt64 : x.dtype());
}

// Sums are formed in a wide type and converted afterwards.
Translate total(const char* op_type) {
  return [=](Builder& b, MxNode& n) -> Value* {
    const Term x(b, n.input(0));
    const DType result = total_type(n, x);
    const DType real =
        x.dtype() == DType::kDouble || result == DType::kDouble ? DType::kDouble : DType::kFloat;
    return numpy_reduced(n, x.cast(is_float(x.dtype()) ? real : DType::kInt64), op_type).cast(result);
  };
}

Translate extreme(const char* op_type) {
  return [=](Builder& b, MxNode& n) -> Value* { return numpy_reduced(n, {b, n.input(0)}, op_type); };
}

// np.any as a sum, which unlike ReduceMax is also right for an empty axis.
Term holds_anywhere(MxNode& n, Term flags) {
  return numpy_reduced(n, flags.cast(DType::kFloat), "ReduceSum").cast(DType::kBool);
}

Value* any(Builder& b, MxNode& n) { return holds_anywhere(n, is_nonzero({b, n.input(0)})); }

Value* all(Builder& b, MxNode& n) {
  return holds_anywhere(n, is_nonzero({b, n.input(0)}).apply("Not")).apply("Not");
}

Translate statistic(Term (*formula)(MxNode&, Term), const char* suffix = "output") {
  return [=](Builder& b, MxNode& n) -> NodeOutputs {
    const Term x = as_real({b, n.input(0)});
    const DType result = n.dtype("dtype").value_or(x.dtype());
    return {formula(n, result == DType::kDouble ? x.cast(result) : at_least_float32(x)).cast(result), suffix};
  };
}

Term mean(MxNode& n, Term x) { return numpy_reduced(n, x, "ReduceMean"); }

Term variance(MxNode& n, Term x) {
  const Ints axes = read_axes(n, x);
  const Term centred = x - x.reduce("ReduceMean", axes);
  const int64_t lost = n.integer("ddof", 0);
  if (lost == 0) return mean(n, centred * centred);
  Term count(x.builder(), x.builder().ints({1}));
  for (const int64_t axis : axes) count = count * x.size(axis);
  return numpy_reduced(n, centred * centred, "ReduceSum") / (count - lost).squeeze({0}).cast(x.dtype());
}

Term deviation(MxNode& n, Term x) { return variance(n, x).apply("Sqrt"); }

// The attribute `flag` selects the norm: -2 is over all elements, 1 is the Frobenius norm, and -1 follows
// `ord`.
Term numpy_norm(MxNode& n, Term x) {
  const int64_t kind = n.integer("flag", -1);
  const double order = n.real("ord", 2);
  const bool is_of_vectors = kind == -1 && read_axes(n, x).size() == 1 && order > 0;
  if (kind != -2 && kind != 1 && !is_of_vectors)
    unsupported("nnferry translates the Frobenius norm, and vector norms of a positive, finite order");
  if (order == 2) return numpy_reduced(n, x * x, "ReduceSum").apply("Sqrt");
  if (order == 1) return numpy_reduced(n, x.apply("Abs"), "ReduceSum");
  return binary("Pow", numpy_reduced(n, binary("Pow", x.apply("Abs"), order), "ReduceSum"), 1 / order);
}

Translate numpy_search(const char* op_type) {
  return [=](Builder& b, MxNode& n) -> Value* {
    Term x(b, n.input(0));
    if (x.dtype() == DType::kBool) x = x.cast(DType::kInt32);
    const bool keep = n.flag("keepdims");
    if (n.has("axis"))
      return x.apply(op_type, {},
                     {{"axis", normalize_axis(n.integer("axis"), x.rank())}, {"keepdims", keep}});
    return as_vector(x).apply(op_type, {}, {{"keepdims", 0}}).unsqueeze(iota(keep ? x.rank() : 0));
  };
}

Value* cumulative_sum(Builder& b, MxNode& n) {
  Term x(b, n.input(0));
  x = x.cast(total_type(n, x));
  return (n.has("axis") ? x : as_vector(x)).apply("CumSum", {b.integer(n.integer("axis", 0))});
}

Value* difference(Builder& b, MxNode& n) {
  constexpr int64_t kMaxOrder = 64;
  Term x(b, n.input(0));
  const int64_t axis = n.integer("axis", -1);
  const int64_t order = n.integer("n", 1);
  if (order > kMaxOrder) unsupported("attribute 'n' is {}; nnferry translates up to {}", order, kMaxOrder);
  for (int64_t round = 0; round < order; ++round) {
    const Term later = sliced(x, {{axis, 1}});
    x = later - sliced(x, {{axis, 0, -1}});
  }
  return x;
}

}  // namespace

Translations numpy_reduction_translations() {
  return {
      {"_np_all", all},
      {"_np_any", any},
      {"_np_cumsum", cumulative_sum},
      {"_np_max", extreme("ReduceMax")},
      {"_np_min", extreme("ReduceMin")},
      {"_np_prod", total("ReduceProd")},
      {"_np_sum", total("ReduceSum")},
      {"_npi_argmax", numpy_search("ArgMax")},
      {"_npi_argmin", numpy_search("ArgMin")},
      {"_npi_diff", difference},
      {"_npi_mean", statistic(mean)},
      {"_npi_norm", statistic(numpy_norm, "output0")},
      {"_npi_std", statistic(deviation, "std")},
      {"_npi_var", statistic(variance, "var")},
  };
}

}  // namespace nnferry::mxnet
