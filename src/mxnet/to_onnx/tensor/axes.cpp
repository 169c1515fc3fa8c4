// Operators that add, drop and measure axes.

#include <algorithm>
#include <optional>
#include <vector>

#include "mxnet/to_onnx/shared/backward_inference.h"
#include "mxnet/to_onnx/tensor/shaping.h"
#include "rewrite/term.h"

namespace nnferry::mxnet {
namespace {

Value* expand_dims(Builder& b, MxNode& n) {
  const Term x(b, n.input(0));
  return x.unsqueeze({normalize_axis(n.integer("axis"), x.rank() + 1)});
}

Value* squeeze(Builder& b, MxNode& n) {
  const Term x(b, n.input(0));
  Ints axes = normalize_axes(n.tuple("axis"), x.rank());
  if (!n.has("axis")) {
    for (int64_t axis = 0; axis < x.rank(); ++axis) {
      if (x.dim(axis) == Dim(1)) axes.push_back(axis);
    }
    if (!x.fact().sizes()) {
      n.note(n.node().label() +
             " names no axis: where a free size is 1, MXNet drops that axis too, but the "
             "converted model keeps it");
    }
  }
  std::ranges::sort(axes);
  const bool keeps_one = !n.symbol().numpy_shapes && n.node().op == "squeeze";
  if (keeps_one && !axes.empty() && std::ssize(axes) == x.rank()) axes.pop_back();
  return x.squeeze(axes);
}

Value* reshape_like(Builder& b, MxNode& n) {
  const Term x(b, n.input(0));
  const Term like(b, n.input(1));
  const auto bound = [&](std::string_view name, int64_t fallback, int64_t rank) {
    const int64_t axis = n.integer(name, fallback);
    return axis == rank ? rank : normalize_axis(axis, rank);
  };
  const Term before = x.sizes(0, bound("lhs_begin", 0, x.rank()));
  const int64_t first = bound("rhs_begin", 0, like.rank());
  const Term middle = like.sizes(first, std::max(first, bound("rhs_end", like.rank(), like.rank())));
  return x.reshape({before, middle, x.sizes(bound("lhs_end", x.rank(), x.rank()), x.rank())});
}

Value* shape_array(Builder& b, MxNode& n) { return Term(b, n.input(0)).sizes(); }

Value* size_array(Builder& b, MxNode& n) { return Term(b, n.input(0)).apply("Size").unsqueeze({0}); }

}  // namespace

Translations axes_translations() {
  return {
      {"_np_squeeze", squeeze},       {"expand_dims", expand_dims, expand_dims_expects},
      {"reshape_like", reshape_like}, {"shape_array", shape_array},
      {"size_array", size_array},     {"squeeze", squeeze},
  };
}

}  // namespace nnferry::mxnet
