#include "mxnet/to_onnx/tensor/shaping.h"

#include <algorithm>

#include "mxnet/partial_shapes.h"
#include "rewrite/term.h"

namespace nnferry::mxnet {

Term filled(Term sizes, double value, DType dtype) {
  return sizes.apply("ConstantOfShape", {}, {{"value", Tensor::vector<double>({value}).cast(dtype)}});
}

Term read_sizes(Builder& b, MxNode& n) {
  const Ints source_axes = n.tuple(kSizeAxes);
  const Ints written = n.tuple("shape");
  std::vector<Size> sizes;
  size_t source = 0;
  for (const int64_t size : written) {
    if (!is_unknown_size(size, n.node(), n.symbol())) {
      sizes.emplace_back(size);
    } else if (source < source_axes.size()) {
      sizes.emplace_back(Term(b, n.input(source)).size(source_axes[source]));
      ++source;
    } else {
      unsupported("shape {} leaves a size open that no consumer tells; write the size into the graph",
                  to_string(written));
    }
  }
  return size_list(b, sizes);
}

Term positions(Term count) {
  constexpr int64_t kMaxStored = 1 << 16;
  Builder& b = count.builder();
  if (const std::optional<Tensor>& fixed = count.fact().constant) {
    const auto last = fixed->item<int64_t>();
    if (last <= kMaxStored) return {b, b.ints(iota(std::max<int64_t>(last, 0)))};
  }
  return count.like(0).apply("Range", {count.squeeze({0}), count.like(1)});
}

Term as_vector(Term x) { return x.rank() == 1 ? x : x.reshape({-1}); }

Term at_least_vector(Term x, const MxNode& n) {
  return x.rank() > 0 || n.symbol().numpy_shapes ? x : x.unsqueeze({0});
}

Term sliced(Term x, const std::vector<AxisSlice>& slices) {
  Ints axes, begins, ends, steps;
  for (AxisSlice slice : slices) {
    require(slice.step != 0, "its step on axis {} is 0; it must be positive or negative", slice.axis);
    slice.axis = normalize_axis(slice.axis, x.rank());
    // With a negative step and a start before the first element, ONNX selects that element but Python selects
    // nothing.
    if (slice.step < 0 && slice.begin.value_or(0) < -1 &&
        less_equal(-*slice.begin, x.dim(slice.axis)) != Truth::kYes) {
      x = reversed(x, {slice.axis});
      slice = {slice.axis, -1 - *slice.begin, slice.end ? -1 - *slice.end : INT64_MAX, -slice.step};
    }
    const int64_t begin = slice.begin.value_or(slice.step > 0 ? 0 : -1);
    const int64_t end = slice.end.value_or(slice.step > 0 ? INT64_MAX : INT64_MIN);
    if (slice.step == 1 && begin == 0 && end >= x.dim(slice.axis).constant().value_or(INT64_MAX)) continue;
    axes.push_back(slice.axis);
    begins.push_back(begin);
    ends.push_back(end);
    steps.push_back(slice.step);
  }
  if (axes.empty()) return x;
  Builder& b = x.builder();
  const bool is_dense = steps == Ints(steps.size(), 1);
  return x.apply("Slice", {b.ints(begins), b.ints(ends), b.ints(axes), is_dense ? nullptr : b.ints(steps)});
}

Term reversed(Term x, const Ints& axes) {
  std::vector<AxisSlice> slices;
  for (const int64_t axis : normalize_axes(axes, x.rank())) slices.push_back({.axis = axis, .step = -1});
  return sliced(x, slices);
}

Term repeated(Term x, int64_t axis, int64_t count) {
  axis = normalize_axis(axis, x.rank());
  if (count == 1) return x;
  Ints repeats(x.rank() + 1, 1);
  repeats[axis + 1] = count;
  std::vector<Size> sizes(axis, 0);
  sizes.emplace_back(-1);
  sizes.emplace_back(x.sizes(axis + 1, x.rank()));
  return x.unsqueeze({axis + 1}).apply("Tile", {x.builder().ints(repeats)}).reshape(sizes);
}

Term stacked(Builder& b, const Values& parts, int64_t axis) {
  axis = normalize_axis(axis, b.rank(parts.front()) + 1);
  std::vector<Term> slices;
  for (Value* part : parts) slices.push_back(Term(b, part).unsqueeze({axis}));
  return concat(slices, axis);
}

Term clipped_indices(Term indices, Term data, int64_t axis) {
  // Old opsets can clip only floats. That is safe for a small axis: an index too large to be exact as a float
  // is clipped anyway.
  constexpr int64_t kExactInFloat = 1 << 24;
  const bool is_small = less_equal(data.dim(axis), kExactInFloat) == Truth::kYes;
  const DType given = indices.dtype();
  const bool stays_single = given == DType::kFloat || given == DType::kFloat16;
  const bool is_huge = less(kExactInFloat, data.dim(axis)) == Truth::kYes;
  const DType type =
      given != DType::kDouble && (is_small || (stays_single && !is_huge)) ? DType::kFloat : DType::kInt64;
  const Term last = (data.size(axis) - 1).squeeze({0}).cast(type);
  return indices.cast(type).apply("Clip", {last.like(0), last}).cast(DType::kInt64);
}

Term wrapped_indices(Term indices, Term data, int64_t axis) {
  return indices.cast(DType::kInt64).apply("Mod", {data.size(axis).squeeze({0})});
}

Term chosen(Term condition, Term then, Term otherwise) {
  const DType type = then.dtype();
  if (type != DType::kBool && type != DType::kInt8) return where(condition, then, otherwise);
  return where(condition, then.cast(DType::kInt32), otherwise.cast(DType::kInt32)).cast(type);
}

NodeOutputs split_equally(Term x, int64_t axis, int64_t count, bool squeeze) {
  constexpr int64_t kMaxParts = 1 << 16;
  Builder& b = x.builder();
  axis = normalize_axis(axis, x.rank());
  if (count > kMaxParts) unsupported("num_outputs is {}; nnferry translates up to {}", count, kMaxParts);
  require(equal(floor_mod(x.dim(axis), count), 0) != Truth::kNo,
          "axis {} of its input {} does not split into {} equal parts", axis, to_string(x.shape()), count);
  NodeOutputs outputs;
  for (Value* part : b.op_with_outputs(count, "Split", {x}, {{"axis", axis}, {"num_outputs", count}})) {
    if (squeeze) part = b.op("Squeeze", {part, b.ints({axis})});
    outputs.push_back({part, fmt::format("output{}", outputs.size())});
  }
  return outputs;
}

}  // namespace nnferry::mxnet
