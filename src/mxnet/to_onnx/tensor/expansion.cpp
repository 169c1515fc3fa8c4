// Operators that enlarge a tensor by repeating or padding it.

#include <algorithm>
#include <optional>
#include <string>
#include <vector>

#include "mxnet/to_onnx/shared/axes.h"
#include "mxnet/to_onnx/shared/backward_inference.h"
#include "mxnet/to_onnx/shared/shape_checks.h"
#include "mxnet/to_onnx/tensor/shaping.h"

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

// Unlike the classic operator, this may increase the rank. A size of -2 keeps the input's size.
Value* numpy_broadcast_to(Builder& b, MxNode& n) {
  Ints sizes = n.tuple("shape");
  std::ranges::replace(sizes, -2, 1);
  return expanded({b, n.input(0)}, {sizes.begin(), sizes.end()});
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

// `widths` has the two ends of each axis side by side.
Value* padded_by_mode(Term x, MxNode& n, const Ints& widths, double value) {
  Builder& b = x.builder();
  const std::string mode(n.choice("mode", {"constant", "edge", "reflect"}));
  Ints pads(widths.size());
  for (int64_t axis = 0; axis < x.rank(); ++axis) {
    pads[axis] = widths[2 * axis];
    pads[x.rank() + axis] = widths[2 * axis + 1];
  }
  Value* fill = mode == "constant" && value != 0 ? b.scalar_like(value, x) : nullptr;
  return x.apply("Pad", {b.ints(pads), fill}, {{"mode", mode}});
}

Value* pad(Builder& b, MxNode& n) {
  const Term x(b, n.input(0));
  return padded_by_mode(x, n, n.tuple("pad_width", 2 * x.rank(), 0, std::nullopt),
                        n.real("constant_value", 0));
}

Value* numpy_pad(Builder& b, MxNode& n) {
  const Term x(b, n.input(0));
  n.choice("reflect_type", {"even"}, "even");
  std::string pairs(n.text("pad_width").value_or(""));
  std::erase_if(pairs, [](char c) { return std::string_view("()[]").find(c) != std::string_view::npos; });
  const SymbolNode flat = {.attributes = {{"pad_width", pairs}}};
  const Ints widths = AttributeReader(flat).tuple("pad_width", 2 * x.rank(), 0, std::nullopt);
  return padded_by_mode(x, n, widths, n.real("constant_values", n.real("constant_value", 0)));
}

// One count for all elements, or one for each.
Value* numpy_repeat(Builder& b, MxNode& n) {
  constexpr int64_t kMaxListed = 1 << 24;
  const Term x = n.has("axis") ? Term(b, n.input(0)) : as_vector({b, n.input(0)});
  const int64_t axis = normalize_axis(n.integer("axis", 0), x.rank());
  const Ints counts = n.tuple("repeats");
  if (counts.size() == 1 && counts[0] > 0) return repeated(x, axis, counts[0]);
  require(equal(x.dim(axis), std::ssize(counts)) != Truth::kNo, "repeats {} does not fit axis {} of {}",
          to_string(counts), axis, to_string(x.shape()));
  Ints sources;
  for (int64_t index = 0; index < std::ssize(counts); ++index) {
    require(counts[index] >= 0 && std::ssize(sources) + counts[index] <= kMaxListed,
            "repeats is {}; the counts must be at least 0 and add up to at most {}", to_string(counts),
            kMaxListed);
    sources.insert(sources.end(), counts[index], index);
  }
  return x.gather(axis, b.ints(sources));
}

Fact expects_unpadded(BackwardQuery& node) {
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
      {"_npi_broadcast_to", numpy_broadcast_to},
      {"_npi_pad", numpy_pad},
      {"_npi_repeats", numpy_repeat},
      {"broadcast_axis", broadcast_axis},
      {"broadcast_like", broadcast_like},
      {"broadcast_to", broadcast_to},
      {"repeat", repeat, repeat_expects},
      {"tile", tile},
  };
}

}  // namespace nnferry::mxnet
