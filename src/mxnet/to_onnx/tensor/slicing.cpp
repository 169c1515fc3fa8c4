// Operators that cut out or overwrite a block.

#include <algorithm>
#include <optional>
#include <vector>

#include "mxnet/to_onnx/shared/backward_inference.h"
#include "mxnet/to_onnx/tensor/shaping.h"
#include "rewrite/term.h"

namespace nnferry::mxnet {
namespace {

std::vector<AxisSlice> read_slices(MxNode& n) {
  const auto begins = n.sparse_tuple("begin");
  const auto ends = n.sparse_tuple("end");
  auto steps = n.sparse_tuple("step");
  if (steps.empty()) steps.resize(begins.size());
  require(ends.size() == begins.size() && steps.size() == begins.size(),
          "begin, end and step have {}, {} and {} entries; they must have equally many", begins.size(),
          ends.size(), steps.size());
  std::vector<AxisSlice> slices;
  for (int64_t axis = 0; axis < std::ssize(begins); ++axis)
    slices.push_back({axis, begins[axis], ends[axis], steps[axis].value_or(1)});
  return slices;
}

Value* slice(Builder& b, MxNode& n) { return sliced({b, n.input(0)}, read_slices(n)); }

Value* slice_axis(Builder& b, MxNode& n) {
  return sliced({b, n.input(0)}, {{n.integer("axis"), n.integer("begin"),
                                   n.has("end") ? std::optional(n.integer("end")) : std::nullopt}});
}

Value* slice_like(Builder& b, MxNode& n) {
  const Term x(b, n.input(0));
  const Term like(b, n.input(1));
  Ints axes = normalize_axes(n.tuple("axes"), x.rank());
  if (axes.empty()) axes = iota(x.rank());
  std::vector<Size> ends;
  std::erase_if(axes, [&](int64_t axis) { return x.dim(axis) == like.dim(axis); });
  for (const int64_t axis : axes) {
    require(less(x.dim(axis), like.dim(axis)) != Truth::kYes, "it cannot cut {} out of {}",
            to_string(like.shape()), to_string(x.shape()));
    ends.emplace_back(like.size(axis));
  }
  if (axes.empty()) return x;
  return x.apply("Slice", {b.ints(Ints(axes.size(), 0)), size_list(b, ends), b.ints(axes)});
}

// Applying the slice to a tensor of flat positions gives the indices to scatter to.
Value* assigned(Term x, MxNode& n, Term replacement) {
  const Term flat = as_vector(x);
  const Term indices = sliced(positions(flat.size(0)).reshape({x.sizes()}), read_slices(n));
  const Term updates = replacement.rank() == 0 ? replacement.apply("Expand", {indices.sizes()}) : replacement;
  return flat.apply("ScatterElements", {as_vector(indices), as_vector(updates)}).reshape({x.sizes()});
}

Value* slice_assign(Builder& b, MxNode& n) { return assigned({b, n.input(0)}, n, {b, n.input(1)}); }

Value* slice_assign_scalar(Builder& b, MxNode& n) {
  const Term x(b, n.input(0));
  return assigned(x, n, x.like(n.real("scalar", 0)));
}

Fact expects_its_rank(BackwardQuery& node) {
  Fact input = node.output;
  if (input.shape) std::ranges::generate(*input.shape, Dim::unknown);
  return input;
}

}  // namespace

Translations slicing_translations() {
  return {
      {"_slice_assign", slice_assign},    {"_slice_assign_scalar", slice_assign_scalar, expects_its_output},
      {"slice", slice, expects_its_rank}, {"slice_axis", slice_axis, slice_axis_expects},
      {"slice_like", slice_like},
  };
}

}  // namespace nnferry::mxnet
