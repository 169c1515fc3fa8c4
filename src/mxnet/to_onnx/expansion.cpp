// Operators that enlarge a tensor by repeating or padding it.

#include <algorithm>
#include <optional>
#include <vector>

#include "mxnet/to_onnx/expectations.h"
#include "mxnet/to_onnx/idioms.h"
#include "mxnet/to_onnx/shaping.h"

namespace nnferry::mxnet {
namespace {

Value* tile(Builder& b, MxNode& n) {
  Term x(b, n.input(0));
  const Ints written = n.tuple("reps");
  x = x.unsqueeze(iota(std::max<int64_t>(std::ssize(written) - x.rank(), 0)));
  const Ints ones(x.rank(), 1);
  const Ints repeats = joined(Ints(ones.size() - written.size(), 1), written);
  return repeats == ones ? x : x.apply("Tile", {b.ints(repeats)});
}

Value* repeat(Builder& b, MxNode& n) {
  const Term x(b, n.input(0));
  return repeated(n.has("axis") ? x : as_vector(x), n.integer("axis", 0), n.positive("repeats"));
}

Value* expanded(Term x, const std::vector<Size>& sizes) {
  return x.apply("Expand", {size_list(x.builder(), sizes)});
}

Value* broadcast_to(Builder& b, MxNode& n) {
  const Term x(b, n.input(0));
  Ints sizes = n.tuple("shape");
  require_rank(x, std::ssize(sizes));
  std::ranges::replace(sizes, n.symbol().numpy_shapes ? -1 : 0, 1);
  return expanded(x, {sizes.begin(), sizes.end()});
}

Value* broadcast_axis(Builder& b, MxNode& n) {
  const Term x(b, n.input(0));
  const Ints axes = normalize_axes(n.tuple("axis"), x.rank());
  if (axes.empty()) return x;
  const Ints wanted = n.tuple("size", std::ssize(axes), 0, std::nullopt);
  std::vector<Size> sizes(x.rank(), 1);
  for (size_t entry = 0; entry < axes.size(); ++entry) sizes[axes[entry]] = wanted[entry];
  return expanded(x, sizes);
}

Value* broadcast_like(Builder& b, MxNode& n) {
  const Term x(b, n.input(0));
  const Term like(b, n.input(1));
  const Ints axes = normalize_axes(n.tuple("lhs_axes"), x.rank());
  const Ints sources = n.tuple("rhs_axes");
  require(axes.size() == sources.size(), "lhs_axes is {} and rhs_axes is {}; they must be equally long",
          to_string(axes), to_string(sources));
  if (axes.empty()) return expanded(x, {like.sizes()});
  std::vector<Size> sizes(x.rank(), 1);
  for (size_t entry = 0; entry < axes.size(); ++entry) sizes[axes[entry]] = like.size(sources[entry]);
  return expanded(x, sizes);
}

Value* pad(Builder& b, MxNode& n) {
  const Term x(b, n.input(0));
  const Ints widths = n.tuple("pad_width", 2 * x.rank(), 0, std::nullopt);
  const std::string mode(n.choice("mode", {"constant", "edge", "reflect"}));
  const double value = n.real("constant_value", 0);
  Ints pads(widths.size());
  for (int64_t axis = 0; axis < x.rank(); ++axis) {
    pads[axis] = widths[2 * axis];
    pads[x.rank() + axis] = widths[2 * axis + 1];
  }
  Value* fill = mode == "constant" && value != 0 ? b.scalar_like(value, x) : nullptr;
  return x.apply("Pad", {b.ints(pads), fill}, {{"mode", mode}});
}

Fact expects_unpadded(Backwards& node) {
  const Ints widths = node.attributes.tuple("pad_width");
  Shape shape(widths.size() / 2);
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    const bool is_known = node.output.rank() == std::ssize(shape) && (*node.output.shape)[axis].is_constant();
    shape[axis] =
        is_known ? (*node.output.shape)[axis] - widths[2 * axis] - widths[2 * axis + 1] : Dim::unknown();
  }
  return Fact::tensor(node.output.dtype, shape);
}

}  // namespace

Translations expansion_translations() {
  return {
      {"Pad", pad, expects_unpadded},
      {"broadcast_axis", broadcast_axis},
      {"broadcast_like", broadcast_like},
      {"broadcast_to", broadcast_to},
      {"repeat", repeat, repeat_expects},
      {"tile", tile},
  };
}

}  // namespace nnferry::mxnet
