#include <algorithm>

#include "mxnet/to_onnx/math/formulas.h"
#include "mxnet/to_onnx/shared/axes.h"
#include "mxnet/to_onnx/translation.h"

namespace nnferry::mxnet {
namespace {

// An empty list reduces all axes, whatever `exclude` says.
Ints reduced_axes(const Ints& list, int64_t rank, bool exclude = false) {
  if (list.empty()) return iota(rank);
  Ints listed = normalize_axes(list, rank);
  std::ranges::sort(listed);
  return exclude ? other_axes(listed, rank) : listed;
}

// Where no axis remains, MXNet's result has shape (1,).
Term reduced(MxNode& n, Term x, const std::string& op_type, const Ints& axes) {
  const bool has_scalars = n.symbol().numpy_shapes;
  const Term y = x.reduce(op_type, axes, n.flag("keepdims") || (x.rank() == 1 && !has_scalars));
  return y.rank() == 0 && !has_scalars ? y.reshape({1}) : y;
}

Translate reduction(const std::string& op_type, std::optional<double> in_place_of_nan = std::nullopt) {
  return [=](Builder& b, MxNode& n) -> Value* {
    Term x(b, n.input(0));
    if (in_place_of_nan && is_float(x.dtype())) x = where(x.apply("IsNaN"), x.like(*in_place_of_nan), x);
    return reduced(n, x, op_type, reduced_axes(n.tuple("axis"), x.rank(), n.flag("exclude")));
  };
}

Value* norm(Builder& b, MxNode& n) {
  const Term x(b, n.input(0));
  const char* op_type = n.choice("ord", {"1", "2"}, "2") == "1" ? "ReduceL1" : "ReduceL2";
  const Term y = reduced(n, at_least_float32(x), op_type, reduced_axes(n.tuple("axis"), x.rank()));
  return y.cast(n.dtype("out_dtype").value_or(x.dtype()));
}

NodeOutputs moments(Builder& b, MxNode& n) {
  const Term x(b, n.input(0));
  const Ints axes = reduced_axes(n.tuple("axes"), x.rank());
  const Term centred = x - x.reduce("ReduceMean", axes);
  NodeOutputs outputs(reduced(n, x, "ReduceMean", axes), "output0");
  outputs.push_back({reduced(n, centred * centred, "ReduceMean", axes), "output1"});
  return outputs;
}

// The index has the type of the data.
Term index_of(Term x, const char* op_type, int64_t axis, bool keep) {
  const Attributes attributes = {{"axis", normalize_axis(axis, x.rank())},
                                 {"keepdims", keep || x.rank() == 1}};
  return x.apply(op_type, {}, attributes).cast(x.dtype());
}

Translate search(const char* op_type) {
  return [=](Builder& b, MxNode& n) -> Value* {
    const Term x(b, n.input(0));
    const bool keep = n.flag("keepdims");
    if (n.has("axis")) return index_of(x, op_type, n.integer("axis"), keep);
    return index_of(x.reshape({-1}), op_type, 0, true).unsqueeze(iota(keep ? x.rank() - 1 : 0));
  };
}

Value* argmax_channel(Builder& b, MxNode& n) { return index_of({b, n.input(0)}, "ArgMax", 1, false); }

}  // namespace

Translations reduction_translations() {
  return {
      {"argmax", search("ArgMax")},
      {"argmax_channel", argmax_channel},
      {"argmin", search("ArgMin")},
      {"max", reduction("ReduceMax")},
      {"mean", reduction("ReduceMean")},
      {"min", reduction("ReduceMin")},
      {"moments", moments},
      {"nanprod", reduction("ReduceProd", 1)},
      {"nansum", reduction("ReduceSum", 0)},
      {"norm", norm},
      {"prod", reduction("ReduceProd")},
      {"sum", reduction("ReduceSum")},
  };
}

}  // namespace nnferry::mxnet
