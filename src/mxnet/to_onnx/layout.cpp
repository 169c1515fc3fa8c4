// Operators that reorder, join and split along axes.

#include <algorithm>

#include "mxnet/to_onnx/idioms.h"
#include "mxnet/to_onnx/translation.h"

namespace nnferry::mxnet {
namespace {

Value* transpose(Builder& b, MxNode& n) {
  Value* x = n.input(0);
  Ints order = n.tuple("axes");
  if (order.empty()) {
    order = iota(b.rank(x));
    std::ranges::reverse(order);
  }
  require_rank(x, std::ssize(order));
  return transposed(b, x, normalize_axes(order, b.rank(x)));
}

Value* swap_axis(Builder& b, MxNode& n) {
  return with_axes_swapped(b, n.input(0), n.integer("dim1", 0), n.integer("dim2", 0));
}

Value* concat(Builder& b, MxNode& n) {
  n.ignore({"num_args"});
  return b.op("Concat", n.inputs(), {{"axis", n.integer("dim", 1)}});
}

NodeOutputs slice_channel(Builder& b, MxNode& n) {
  constexpr int64_t kMaxParts = 1 << 16;
  Value* x = n.input(0);
  const int64_t axis = normalize_axis(n.integer("axis", 1), b.rank(x));
  const int64_t count = n.positive("num_outputs");
  if (count > kMaxParts) unsupported("num_outputs is {}; nnferry translates up to {}", count, kMaxParts);
  require(equal(floor_mod(b.dim(x, axis), count), 0) != Truth::kNo,
          "axis {} of its input {} does not split into {} equal parts", axis, to_string(b.shape(x)), count);
  // MXNet has no scalars.
  const bool squeeze = n.flag("squeeze_axis") && b.rank(x) > 1;

  NodeOutputs outputs;
  for (Value* part : b.op_with_outputs(count, "Split", {x}, {{"axis", axis}, {"num_outputs", count}})) {
    if (squeeze) part = b.op("Squeeze", {part, b.ints({axis})});
    outputs.push_back({part, fmt::format("output{}", outputs.size())});
  }
  return outputs;
}

}  // namespace

Translations layout_translations() {
  return {
      {"Concat", concat},
      {"SliceChannel", slice_channel},
      {"SwapAxis", swap_axis},
      {"transpose", transpose},
  };
}

}  // namespace nnferry::mxnet
