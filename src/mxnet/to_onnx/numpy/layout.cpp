// The NumPy operators that reorder and join, where no classic operator does the same.

#include <algorithm>
#include <vector>

#include "mxnet/to_onnx/numpy/promotion.h"
#include "mxnet/to_onnx/shared/axes.h"
#include "mxnet/to_onnx/tensor/shaping.h"

namespace nnferry::mxnet {
namespace {

Value* copy(Builder&, MxNode& n) { return n.input(0); }

Value* numpy_flip(Builder& b, MxNode& n) {
  const Term x(b, n.input(0));
  return reversed(x, n.has("axis") ? n.tuple("axis") : iota(x.rank()));
}

Value* move_axes(Builder& b, MxNode& n) {
  const Term x(b, n.input(0));
  const Ints sources = normalize_axes(n.tuple("source"), x.rank());
  const Ints targets = normalize_axes(n.tuple("destination"), x.rank());
  require(sources.size() == targets.size(), "source is {} and destination is {}; they must be equally long",
          to_string(sources), to_string(targets));
  Ints order(x.rank(), -1);
  for (size_t entry = 0; entry < sources.size(); ++entry) order[targets[entry]] = sources[entry];
  for (const int64_t axis : iota(x.rank())) {
    if (std::ranges::count(sources, axis) == 0) *std::ranges::find(order, -1) = axis;
  }
  return x.transpose(order);
}

Term rolled(Term x, int64_t axis, int64_t shift) {
  return x.gather(axis, wrapped_indices(positions(x.size(axis)) - shift, x, axis));
}

Value* roll(Builder& b, MxNode& n) {
  Term x(b, n.input(0));
  if (!n.has("axis"))
    return rolled(as_vector(x), 0, n.tuple("shift", 1, INT32_MIN, std::nullopt)[0]).reshape({x.sizes()});
  const Ints axes = n.tuple("axis");
  const Ints shifts = n.tuple("shift");
  require(shifts.size() == 1 || shifts.size() == axes.size(), "shift {} does not fit axis {}",
          to_string(shifts), to_string(axes));
  for (size_t entry = 0; entry < axes.size(); ++entry)
    x = rolled(x, normalize_axis(axes[entry], x.rank()), shifts[entry % shifts.size()]);
  return x;
}

Value* rotate(Builder& b, MxNode& n) {
  const Term x(b, n.input(0));
  const Ints axes =
      normalize_axes(n.has("axes") ? n.tuple("axes", 2, -kMaxRank, std::nullopt) : Ints{0, 1}, x.rank());
  const int64_t turns = n.integer("k", 1) & 3;
  if (turns % 2 == 0) return turns == 0 ? x : reversed(x, axes);
  return with_axes_swapped(reversed(x, {axes[turns == 1 ? 1 : 0]}), axes[0], axes[1]);
}

// New axes go in front, except that the third goes last.
Term with_rank_at_least(Term x, int64_t rank) {
  if (x.rank() >= rank) return x;
  const Ints front = iota(std::min<int64_t>(rank, 2) - x.rank());
  return x.unsqueeze(rank == 3 ? joined(front, {2}) : front);
}

Translate raising_rank(int64_t rank) {
  return [=](Builder& b, MxNode& n) {
    n.ignore({"num_args"});
    Values results;
    for (Value* x : n.inputs()) results.push_back(with_rank_at_least({b, x}, rank));
    return numbered(results);
  };
}

// Along `axis`, or the last one if there are fewer.
Translate join_with_rank(int64_t rank, int64_t axis, const char* suffix) {
  return [=](Builder& b, MxNode& n) -> NodeOutputs {
    n.ignore({"dim"});
    std::vector<Term> parts = promoted_inputs(b, n);
    for (Term& part : parts) part = with_rank_at_least(part, rank);
    return {concat(parts, std::min(axis, parts.front().rank() - 1)), suffix};
  };
}

Value* column_stack(Builder& b, MxNode& n) {
  std::vector<Term> parts = promoted_inputs(b, n);
  for (Term& part : parts) part = part.rank() < 2 ? part.reshape({-1, 1}) : part;
  return concat(parts, 1);
}

}  // namespace

Translations numpy_layout_translations() {
  return {
      {"_np_atleast_1d", raising_rank(1)},
      {"_np_atleast_2d", raising_rank(2)},
      {"_np_atleast_3d", raising_rank(3)},
      {"_np_copy", copy, expects_its_output},
      {"_np_moveaxis", move_axes},
      {"_np_roll", roll, expects_its_output},
      {"_npi_column_stack", column_stack},
      {"_npi_dstack", join_with_rank(3, 2, "out")},
      {"_npi_flip", numpy_flip, expects_its_output},
      {"_npi_hstack", join_with_rank(1, 1, "out")},
      {"_npi_rot90", rotate},
      {"_npi_vstack", join_with_rank(2, 0, "output")},
  };
}

}  // namespace nnferry::mxnet
