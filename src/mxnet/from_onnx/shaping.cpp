#include "mxnet/from_onnx/shaping.h"

#include <algorithm>
#include <cmath>
#include <cstdlib>

#include "base/error.h"
#include "base/text.h"

namespace nnferry::mxnet::from_onnx {
namespace {

// The `shape` for MXNet's Reshape, where 0 copies the size at the same position and a single -1 is inferred.
// Nullopt if that cannot express the change.
std::optional<Ints> reshape_codes(const Shape& from, const Shape& to) {
  Ints codes;
  for (size_t axis = 0; axis < to.size(); ++axis) {
    const bool is_copy = axis < from.size() && from[axis] == to[axis];
    codes.push_back(to[axis].constant().value_or(is_copy ? 0 : -1));
  }
  if (std::ranges::count(codes, -1) > 1) return std::nullopt;
  return codes.empty() ? Ints{1} : codes;
}

Sym ones(SymBuilder& builder, const Shape& shape) {
  require_rank_within(shape);
  Ints sizes;
  for (const Dim& size : shape) sizes.push_back(size.constant().value_or(1));
  Sym all = builder.op("_ones", {}, {{"shape", sizes.empty() ? Ints{1} : sizes}}, DType::kFloat);
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    if (shape[axis].is_constant()) continue;
    Ints along(shape.size(), 1);
    along[axis] = -1;
    all = all.with("broadcast_mul", builder.ones_of_size(shape[axis]).apply("Reshape", {{"shape", along}}));
  }
  return all;
}

// A position as slice_axis takes it: counted from the start, or negative and counted from the end.
std::optional<int64_t> bound(const Dim& position, const Dim& size) {
  return position.is_constant() ? position.constant() : (position - size).constant();
}

// MXNet pads only the spatial axes of images and volumes.
bool pads_natively(const Sym& x, const Shape& shape, const Ints& pads, const std::string& mode) {
  const size_t rank = shape.size();
  if (!is_float(x.dtype) || (rank != 4 && rank != 5) || mode == "wrap") return false;
  for (size_t axis = 0; axis < rank; ++axis) {
    const int64_t most = std::max(pads[axis], pads[rank + axis]);
    if (most > 0 && axis < 2) return false;
    if (mode == "reflect" && less(most, shape[axis]) == Truth::kNo) return false;
  }
  return true;
}

int64_t padding_source(int64_t position, int64_t size, const std::string& mode) {
  if (mode == "edge" || size == 1) return std::clamp<int64_t>(position, 0, size - 1);
  if (mode == "wrap") return position - floor_div(position, size) * size;
  const int64_t phase = std::abs(position) % (2 * size - 2);
  return phase < size ? phase : 2 * size - 2 - phase;
}

Sym padded_by_taking(const Sym& x, int64_t axis, int64_t size, int64_t before, int64_t after,
                     const std::string& mode) {
  constexpr int64_t kMaxTable = 1 << 24;
  if (std::max({size, before, after}) > kMaxTable) unsupported("the padded axis is too long for a table");
  Ints sources = iota(before + size + after, -before);
  for (int64_t& source : sources) source = padding_source(source, size, mode);
  return x.apply("take", {{"axis", axis}}, {x.builder->constant(Tensor::vector(sources))});
}

}  // namespace

void require_rank_within(const Shape& shape, int64_t limit) {
  if (std::ssize(shape) > limit) unsupported("MXNet computes it up to rank {}, not {}", limit, shape.size());
}

int64_t fixed(const Dim& size) {
  if (!size.is_constant()) unsupported("MXNet needs the size {} to be fixed", printable(size.text()));
  return *size.constant();
}

Sym filled(SymBuilder& builder, const Shape& shape, const Tensor& element) {
  const Sym all = ones(builder, shape).cast(compute_type_of(element.dtype()));
  if (element.item<double>() == 1) return all;
  return all.with("broadcast_mul", builder.constant(element.reshaped({1})));
}

Sym filled(SymBuilder& builder, const Shape& shape, double value, DType type) {
  return filled(builder, shape, Tensor::scalar(value).cast(type));
}

Sym reshaped(const Sym& x, const Shape& from, const Shape& to) {
  if (from == to) return x;
  if (const std::optional<Ints> codes = reshape_codes(from, to))
    return x.apply("Reshape", {{"shape", *codes}});
  if (std::optional<Ints> codes = reshape_codes({from.rbegin(), from.rend()}, {to.rbegin(), to.rend()})) {
    std::ranges::reverse(*codes);
    return x.apply("Reshape", {{"shape", *codes}, {"reverse", true}});
  }
  return x.with("reshape_like", filled(*x.builder, to, 1, x.dtype));
}

Sym expanded(Sym x, const Shape& from, const Shape& to) {
  if (from == to) return x;
  require_rank_within(to);
  const Shape aligned = concatenate(Shape(to.size() - from.size(), 1), from);
  Shape growth(to.size(), 1);
  for (size_t axis = 0; axis < to.size(); ++axis) {
    if (aligned[axis] != to[axis]) growth[axis] = to[axis];
  }
  // broadcast_to is one-directional. Multiplying by ones broadcasts both ways, as ONNX's Expand does.
  return x.with("broadcast_mul", filled(*x.builder, growth, 1, x.dtype));
}

Sym joined(const Syms& parts, int64_t axis) {
  if (parts.size() == 1) return parts[0];
  return parts[0].builder->op("Concat", parts, {{"dim", axis}, {"num_args", parts.size()}}, parts[0].dtype);
}

Sym without_axis(const Sym& x, int64_t rank, int64_t axis) {
  return rank == 1 ? x : x.apply("squeeze", {{"axis", Ints{axis}}});
}

Sym sliced(const Sym& x, int64_t axis, const Dim& size, const Dim& begin, const Dim& count) {
  if (count == size) return x;
  const std::optional<int64_t> first = bound(begin, size);
  if (!first) unsupported("MXNet cannot compute the position {} while it runs", printable(begin.text()));
  const auto up_to = [&](const std::string& end) {
    return x.apply("slice_axis", {{"axis", axis}, {"begin", *first}, {"end", end}});
  };
  if (begin + count == size) return up_to("None");
  if (const std::optional<int64_t> end = bound(begin + count, size)) return up_to(std::to_string(*end));
  Ints along(axis + 1, 1);
  along.back() = -1;
  const Sym like = x.builder->ones_of_size(count).apply("Reshape", {{"shape", along}}).cast(x.dtype);
  return up_to("None").apply("slice_like", {{"axes", Ints{axis}}}, {like});
}

Sym strided(const Sym& x, int64_t axis, int64_t start, int64_t end, int64_t step) {
  const auto along_axis = [&](const char* name, const std::string& entry) {
    std::vector<std::string> entries(axis, "None");
    entries.push_back(entry);
    return MxAttribute(name, "(" + join(entries) + ",)");
  };
  const auto position = [](int64_t value) {
    return value >= INT32_MAX || value <= -INT32_MAX ? "None" : std::to_string(value);
  };
  return x.apply("slice",
                 {along_axis("begin", position(start)), along_axis("end", position(end)),
                  along_axis("step", std::to_string(std::clamp<int64_t>(step, -INT32_MAX, INT32_MAX)))});
}

Sym padded(Sym x, Shape shape, Ints pads, const Tensor& filler, const std::string& mode) {
  const int64_t rank = std::ssize(shape);
  Ints widths;
  for (int64_t axis = 0; axis < rank; ++axis) {
    const int64_t front = std::min<int64_t>(pads[axis], 0);
    const int64_t back = std::min<int64_t>(pads[rank + axis], 0);
    const Dim kept = shape[axis] + front + back;
    if (less(0, kept) == Truth::kNo) unsupported("MXNet has no empty tensors");
    x = sliced(x, axis, shape[axis], -Dim(front), kept);
    shape[axis] = kept;
    widths.push_back(pads[axis] -= front);
    widths.push_back(pads[rank + axis] -= back);
  }
  if (pads == Ints(pads.size())) return x;
  if (pads_natively(x, shape, pads, mode) && std::isfinite(filler.item<double>()))
    return x.apply("Pad", {{"mode", mode}, {"pad_width", widths}, {"constant_value", filler.item<double>()}});

  for (int64_t axis = 0; axis < rank; ++axis) {
    const int64_t before = pads[axis];
    const int64_t after = pads[rank + axis];
    if (before == 0 && after == 0) continue;
    const auto margin = [&](int64_t width) {
      Shape part = shape;
      part[axis] = width;
      return filled(*x.builder, part, filler.cast(x.dtype));
    };
    if (mode == "constant") {
      Syms parts = {x};
      if (before > 0) parts.insert(parts.begin(), margin(before));
      if (after > 0) parts.push_back(margin(after));
      x = joined(parts, axis);
    } else {
      x = padded_by_taking(x, axis, fixed(shape[axis]), before, after, mode);
    }
    shape[axis] = shape[axis] + before + after;
  }
  return x;
}

}  // namespace nnferry::mxnet::from_onnx
