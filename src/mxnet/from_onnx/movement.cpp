#include <algorithm>

#include "base/text.h"
#include "mxnet/from_onnx/onnx_node.h"
#include "mxnet/from_onnx/shaping.h"

namespace nnferry::mxnet::from_onnx {
namespace {

Syms reshape(const OnnxNode& n, const char*) { return {reshaped(n.sym(0), n.shape(0), n.result_shape())}; }

// No size is 0 in MXNet, so a free one in the target never stands for the input's.
Syms reshape_to_target(const OnnxNode& n, const char*) {
  Shape shape = n.result_shape();
  const Shape target = n.dims("shape");
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    if (!target[axis].is_constant() && !target[axis].has_unknown() && !shape[axis].has_unknown())
      shape[axis] = target[axis];
  }
  return {reshaped(n.sym(0), n.shape(0), shape)};
}

bool has_free_size(const OnnxNode& n) { return !n.input(0).sizes(); }

Syms squeeze(const OnnxNode& n, const char*) {
  if (!has_free_size(n) || n.result_shape().empty()) return reshape(n, "");
  const Ints axes = normalize_axes(n.integers("axes"), n.rank(0));
  return {axes.empty() ? reshape(n, "")[0] : n.sym(0).apply("squeeze", {{"axis", axes}})};
}

Syms unsqueeze(const OnnxNode& n, const char*) {
  if (!has_free_size(n)) return reshape(n, "");
  Ints axes = normalize_axes(n.integers("axes"), std::ssize(n.result_shape()));
  std::ranges::sort(axes);
  Sym y = n.sym(0);
  for (const int64_t axis : axes) y = y.apply("expand_dims", {{"axis", axis}});
  return {y};
}

Syms permute_axes(const OnnxNode& n, const char*) {
  if (n.rank(0) < 2) return {n.sym(0)};
  require_rank_within(n.shape(0), 6);
  Ints order = n.integers("perm");
  if (order.empty()) {
    order = iota(n.rank(0));
    std::ranges::reverse(order);
  }
  return {n.sym(0).apply("transpose", {{"axes", order}})};
}

Syms concat(const OnnxNode& n, const char*) {
  Syms parts;
  for (size_t position = 0; position < n.input_count(); ++position) {
    if (product(n.shape(position)) != 0) parts.push_back(n.sym(position));
  }
  return {joined(parts, n.axis())};
}

Syms split(const OnnxNode& n, const char*) {
  const int64_t axis = n.axis();
  Syms parts;
  Dim begin = 0;
  for (size_t output = 0; output < n.output_count(); ++output) {
    if (!n.wants(output)) unsupported("an output is omitted");
    const Dim& count = n.result_shape(output)[axis];
    parts.push_back(n.needs(output) ? sliced(n.sym(0), axis, n.shape(0)[axis], begin, count) : Sym());
    begin += count;
  }
  return parts;
}

Syms slice(const OnnxNode& n, const char*) {
  const std::vector<Dim> starts = n.dims("starts");
  const std::vector<Dim> ends = n.dims("ends");
  const Ints axes = n.has("axes") ? normalize_axes(n.integers("axes"), n.rank(0)) : iota(std::ssize(starts));
  const Ints steps = n.has("steps") ? n.integers("steps") : Ints(starts.size(), 1);
  Sym y = n.sym(0);
  for (size_t i = 0; i < axes.size(); ++i) {
    const Dim& size = n.shape(0)[axes[i]];
    const Dim& count = n.result_shape()[axes[i]];
    if (steps[i] > 0 && count == size) continue;
    if (starts[i].is_constant() && ends[i].is_constant() && (steps[i] != 1 || !size.is_constant())) {
      require_rank_within(n.shape(0));
      y = strided(y, axes[i], fixed(starts[i]), fixed(ends[i]), steps[i]);
      continue;
    }
    if (steps[i] != 1 || starts[i].has_unknown() || ends[i].has_unknown()) throw NotKnown{};
    // MXNet cannot compute the minimum of two sizes. If both have the same name they are most likely equal,
    // so the slice is not clamped and a note says so.
    if (starts[i] == 0 && ends[i].text() == size.text()) {
      n.note(
          fmt::format("a Slice up to another size called {} fails in MXNet if that exceeds the sliced axis",
                      quote(size.text())));
      y = sliced(y, axes[i], size, 0, ends[i]);
      continue;
    }
    const bool is_from_end = less(starts[i], 0) == Truth::kYes;
    y = sliced(y, axes[i], size, is_from_end ? max(starts[i] + size, 0) : starts[i], count);
  }
  return {y};
}

// By default MXNet would clip a negative index to 0.
Syms gather(const OnnxNode& n, const char*) {
  const Sym y = n.sym(0).apply("take", {{"axis", n.axis()}, {"mode", "wrap"}}, {n.sym(1)});
  return {n.rank(1) == 0 ? without_axis(y, n.rank(0), n.axis()) : y};
}

Syms expand(const OnnxNode& n, const char*) { return {expanded(n.sym(0), n.shape(0), n.result_shape())}; }

Syms tile(const OnnxNode& n, const char*) {
  Ints repeats;
  Shape grown = n.shape(0);
  for (const Dim& count : n.dims("repeats")) {
    // Repeating an axis of size 1 is broadcasting, which also works with a dynamic count.
    Dim& size = grown[repeats.size()];
    repeats.push_back(size == 1 ? 1 : fixed(count));
    if (size == 1) size = count;
  }
  const Sym x = expanded(n.sym(0), n.shape(0), grown);
  if (repeats == Ints(repeats.size(), 1)) return {x};
  require_rank_within(Shape(n.rank(0) + std::ranges::count_if(repeats, [](int64_t r) { return r > 1; })), 6);
  return {x.apply("tile", {{"reps", repeats}})};
}

Syms pad(const OnnxNode& n, const char*) {
  const int64_t rank = n.rank(0);
  const Ints axes = n.has("axes") ? normalize_axes(n.integers("axes"), rank) : iota(rank);
  const Ints listed = n.integers("pads");
  Ints pads(2 * rank);
  for (size_t i = 0; i < axes.size(); ++i) {
    pads[axes[i]] = listed[i];
    pads[rank + axes[i]] = listed[axes.size() + i];
  }
  const Tensor filler = n.tensor("constant_value").value_or(Tensor());
  return {
      padded(n.sym(0), n.shape(0), pads, filler.size() == 0 ? Tensor::scalar(0.0) : filler, n.text("mode"))};
}

Syms move_blocks(const OnnxNode& n, const char* op) {
  if (n.text("mode", "DCR") != "DCR") unsupported("MXNet has only the DCR order");
  return {n.sym(0).apply(op, {{"block_size", n.integer("blocksize")}})};
}

constexpr Translation kMovementTranslations[] = {
    {"Concat", concat},
    {"DepthToSpace", move_blocks, "depth_to_space"},
    {"Expand", expand},
    {"Flatten", reshape},
    {"Gather", gather},
    {"Pad", pad},
    {"Reshape", reshape_to_target},
    {"Slice", slice},
    {"SpaceToDepth", move_blocks, "space_to_depth"},
    {"Split", split},
    {"Squeeze", squeeze},
    {"Tile", tile},
    {"Transpose", permute_axes},
    {"Unsqueeze", unsqueeze},
};

}  // namespace

Translations movement_translations() { return kMovementTranslations; }

}  // namespace nnferry::mxnet::from_onnx
