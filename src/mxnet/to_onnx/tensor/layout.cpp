// Operators that reorder, join and split along axes.

#include <algorithm>

#include "mxnet/to_onnx/numpy/promotion.h"
#include "mxnet/to_onnx/shared/axes.h"
#include "mxnet/to_onnx/shared/backward_inference.h"
#include "mxnet/to_onnx/shared/shape_checks.h"
#include "mxnet/to_onnx/tensor/shaping.h"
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
  return Term(b, x).transpose(normalize_axes(order, b.rank(x)));
}

Value* swap_axis(Builder& b, MxNode& n) {
  return with_axes_swapped({b, n.input(0)}, n.integer("dim1", 0), n.integer("dim2", 0));
}

Value* concatenate_inputs(Builder& b, MxNode& n) {
  std::vector<Term> parts = promoted_inputs(b, n);
  // np.concatenate called it `axis` from MXNet 1.7 to 1.9. Where it is None, the parts are flattened.
  const std::string name = n.node().attributes.contains("axis") ? "axis" : "dim";
  if (n.has(name) || !n.node().attributes.contains(name))
    return concat(parts, n.integer(name, n.node().op == "Concat" ? 1 : 0));
  std::ranges::transform(parts, parts.begin(), as_vector);
  return concat(parts, 0);
}

NodeOutputs numpy_concatenate(Builder& b, MxNode& n) { return {concatenate_inputs(b, n), "out"}; }

Value* stack(Builder& b, MxNode& n) {
  n.ignore({"num_args"});
  return stacked(b, n.inputs(), n.integer("axis", 0));
}

NodeOutputs slice_channel(Builder& b, MxNode& n) {
  const Term x(b, n.input(0));
  const bool squeeze = n.flag("squeeze_axis") && (x.rank() > 1 || n.symbol().numpy_shapes);
  return split_equally(x, n.integer("axis", 1), n.positive("num_outputs"), squeeze);
}

// As np.array_split: the first parts take one element more.
NodeOutputs split_unevenly(Term x, int64_t axis, int64_t count) {
  constexpr int64_t kMaxParts = 1 << 12;
  if (count > kMaxParts) unsupported("sections is {}; nnferry translates up to {}", count, kMaxParts);
  const Term size = x.size(axis);
  Term start(x.builder(), x.builder().ints({0}));
  NodeOutputs outputs;
  for (int64_t part = 0; part < count; ++part) {
    const Term end = start + (size + (count - 1 - part)) / count;
    outputs.push_back({x.slice(axis, start, end), fmt::format("output{}", part)});
    start = end;
  }
  return outputs;
}

// `indices` holds the start of every part, the first included.
NodeOutputs split_v2(Builder& b, MxNode& n) {
  const Term x(b, n.input(0));
  const int64_t written = n.integer("axis", 1);
  const int64_t axis =
      normalize_axis(n.node().op == "_npi_hsplit" ? std::min<int64_t>(x.rank() - 1, 1) : written, x.rank());
  const bool squeeze = n.flag("squeeze_axis") && (x.rank() > 1 || n.symbol().numpy_shapes);
  const Ints starts = n.tuple("indices");
  const int64_t count = n.integer("sections", 0);
  if (count > 0 && is_from_mxnet_2(n) && !squeeze && equal(floor_mod(x.dim(axis), count), 0) != Truth::kYes)
    return split_unevenly(x, axis, count);
  if (count > 0) return split_equally(x, axis, count, squeeze);
  require(!starts.empty(), "it has neither 'sections' nor 'indices'; MXNet needs one of them");
  NodeOutputs outputs;
  for (size_t part = 0; part < starts.size(); ++part) {
    const Term piece = x.slice(axis, starts[part], part + 1 < starts.size() ? starts[part + 1] : INT64_MAX);
    outputs.push_back({squeeze ? piece.squeeze({axis}) : piece, fmt::format("output{}", part)});
  }
  return outputs;
}

Value* reverse(Builder& b, MxNode& n) { return reversed({b, n.input(0)}, n.tuple("axis")); }

Value* depth_to_space(Builder& b, MxNode& n) {
  return b.op("DepthToSpace", {n.input(0)}, {{"blocksize", n.positive("block_size")}});
}

Value* space_to_depth(Builder& b, MxNode& n) {
  return b.op("SpaceToDepth", {n.input(0)}, {{"blocksize", n.positive("block_size")}});
}

}  // namespace

Translations layout_translations() {
  return {
      {"Concat", concatenate_inputs, concat_expects},
      {"SliceChannel", slice_channel, slice_channel_expects},
      {"SwapAxis", swap_axis, swap_axis_expects},
      {"_npi_concatenate", numpy_concatenate},
      {"_np_transpose", transpose},
      {"_npi_stack", stack},
      {"_npi_dsplit", split_v2},
      {"_npi_hsplit", split_v2},
      {"_split_v2", split_v2},
      {"depth_to_space", depth_to_space, expects_images},
      {"reverse", reverse, expects_its_output},
      {"space_to_depth", space_to_depth, expects_images},
      {"stack", stack},
      {"transpose", transpose, transpose_expects},
  };
}

}  // namespace nnferry::mxnet
