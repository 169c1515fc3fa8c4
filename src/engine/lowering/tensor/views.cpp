// Operators whose result is a strided view of their input. They add no step. A chain of them is copied once,
// when a step needs the result contiguous, and never if it already is in either layout.

#include <algorithm>
#include <utility>

#include "engine/bind/stage_builder.h"
#include "ops/traits/query.h"

namespace nnferry::engine {
namespace {

using kernels::View;

// Whether the node only moves a growing axis, so that it gives the same view for every length.
bool keeps_growing_axis(const StageBuilder& stage, const Node& node) {
  const std::optional<int64_t> from = stage.growing_axis(node.input(0));
  const std::optional<int64_t> to = stage.growing_axis(stage.result());
  if (!from || !to) return from == to;
  const Ints& input = stage.shape(node.input(0));
  const Ints& output = stage.result_shape();
  if (input[*from] != output[*to]) return false;
  if (node.is("Transpose")) return true;
  if (node.is("Expand")) return std::ssize(input) - *from == std::ssize(output) - *to;
  return element_count(input, 0, *from) == element_count(output, 0, *to);
}

// `kView(op, x, shape)` gives a view of the result's elements in row-major order. Its axes need not be the
// result's.
template <auto kView>
OrDecline<Lowering> view(const Operands& op, const Context& /*context*/) {
  const auto bind = [node = &op.node()](StageBuilder& stage) -> BindResult {
    if (!keeps_growing_axis(stage, *node)) return not_applicable();
    const Placement x = stage.locate(node->input(0));
    const OrDecline<Placement> y = stage.parameters(
        *node,
        [&](const Operands& known) -> OrDecline<Placement> { return kView(known, x, stage.result_shape()); });
    if (!y) return y.why();
    if (y->view().size() != element_count(stage.result_shape()))
      return decline("the result of shape {} is not a view of the input", stage.result_shape());
    stage.place_view(stage.result(), *y);
    return kBound;
  };
  // The shape of the result tells these all that they need of their other inputs.
  const bool takes_growing = has_class(op.node(), OpClass::kReshape) || op.node().is("Identity") ||
                             op.node().is("Expand") || op.node().is("Transpose");
  return Lowering{
      .operands = {op.node().input(0)}, .bind = bind, .any_type = true, .takes_growing = takes_growing};
}

Placement reshape(const Operands& /*op*/, const Placement& x, const Ints& /*shape*/) { return x; }

Placement expand(const Operands& /*op*/, const Placement& x, const Ints& shape) {
  return x.broadcast_to(shape);
}

Placement transpose(const Operands& op, const Placement& x, const Ints& /*shape*/) {
  Ints reversed = iota(op.rank(0));
  std::ranges::reverse(reversed);
  return x.transposed(op.has("perm") ? normalize_axes(op.integers("perm"), op.rank(0)) : reversed);
}

Placement tile(const Operands& /*op*/, Placement x, const Ints& shape) {
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    const int64_t repeats = shape[axis] / View{x.axes[axis]}.size();
    x.axes[axis].insert(x.axes[axis].begin(), {repeats, 0});
  }
  return x;
}

OrDecline<Placement> reshape_and_transpose(const Placement& x, const Ints& shape, const Ints& order) {
  const auto axes = x.view().along(shape);
  if (!axes) return decline("the strides of the input cannot be split into shape {}", shape);
  return Placement{x.slot, *axes, x.offset}.transposed(order);
}

OrDecline<Placement> depth_to_space(const Operands& op, const Placement& x, const Ints& y) {
  const int64_t side = op.integer("blocksize");
  if (op.text("mode", "DCR") == "DCR") {
    return reshape_and_transpose(x, {y[0], side, side, y[1], y[2] / side, y[3] / side}, {0, 3, 4, 1, 5, 2});
  }
  return reshape_and_transpose(x, {y[0], y[1], side, side, y[2] / side, y[3] / side}, {0, 1, 4, 2, 5, 3});
}

OrDecline<Placement> space_to_depth(const Operands& op, const Placement& x, const Ints& y) {
  const int64_t side = op.integer("blocksize");
  const Ints order = op.text("mode", "DCR") == "DCR" ? Ints{0, 3, 5, 1, 2, 4} : Ints{0, 1, 3, 5, 2, 4};
  return reshape_and_transpose(x, {y[0], y[1] / side / side, y[2], side, y[3], side}, order);
}

// The first index and the step of a slice, along each axis.
struct Bounds {
  Ints firsts;
  Ints steps;

  explicit Bounds(int64_t rank) : firsts(rank, 0), steps(rank, 1) {}
};

void place_part(StageBuilder& stage, const Value* x, const Bounds& bounds, const Value* result) {
  const Ints& shape = stage.shape(result);
  Placement part = stage.locate(x);
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    View::Loops& loops = part.axes[axis];
    if (shape[axis] == stage.shape(x)[axis] && bounds.steps[axis] == 1) continue;
    if (loops.size() > 1 && shape[axis] > 1) {
      stage.read(x, stage.layout(x));  // leaves each axis a single loop
      return place_part(stage, x, bounds, result);
    }
    part.offset += View{loops}.position(bounds.firsts[axis]);
    loops =
        shape[axis] > 1 ? View::Loops{{shape[axis], loops[0].stride * bounds.steps[axis]}} : View::Loops{};
  }
  stage.place_view(result, part);
}

Bounds slice_bounds(const Operands& op) {
  const Ints sizes = op.input(0).sizes().value();
  const Ints starts = op.integers("starts");
  const Ints axes =
      normalize_axes(op.has("axes") ? op.integers("axes") : iota(std::ssize(starts)), op.rank(0));
  const Ints steps = op.has("steps") ? op.integers("steps") : Ints(axes.size(), 1);
  Bounds bounds(op.rank(0));
  for (size_t i = 0; i < axes.size(); ++i) {
    const int64_t size = sizes[axes[i]];
    bounds.firsts[axes[i]] = std::clamp<int64_t>(starts[i] < 0 ? starts[i] + size : starts[i], 0, size - 1);
    bounds.steps[axes[i]] = steps[i];
  }
  return bounds;
}

Bounds crop_bounds(const Operands& op) {
  const Ints border = op.integers("border");
  Bounds bounds(4);
  bounds.firsts = {0, 0, border[1], border[0]};
  return bounds;
}

// Whether a part has all of the growing axis, if there is one, in its order.
bool has_whole_growing_axis(const StageBuilder& stage, const Value* x, const Bounds& bounds) {
  const std::optional<int64_t> axis = stage.growing_axis(x);
  if (axis != stage.growing_axis(stage.result())) return false;
  return !axis || (stage.shape(x)[*axis] == stage.result_shape()[*axis] && bounds.steps[*axis] == 1);
}

template <Bounds (*kBounds)(const Operands&)>
OrDecline<Lowering> part(const Operands& op, const Context& /*context*/) {
  const auto bind = [node = &op.node()](StageBuilder& stage) -> BindResult {
    const Bounds bounds = stage.parameters(*node, kBounds);
    if (!has_whole_growing_axis(stage, node->input(0), bounds)) return not_applicable();
    place_part(stage, node->input(0), bounds, stage.result());
    return kBound;
  };
  return Lowering{.operands = {op.node().input(0)}, .bind = bind, .any_type = true, .takes_growing = true};
}

OrDecline<Lowering> lower_split(const Operands& op, const Context& /*context*/) {
  const Value* x = op.node().input(0);
  const std::vector<const Value*> results(op.node().outputs().begin(), op.node().outputs().end());
  if (std::ranges::count(results, nullptr) > 0) return decline("an output is omitted");
  const auto bind = [=, axis = op.integer("axis", 0)](StageBuilder& stage) -> BindResult {
    const int64_t rank = std::ssize(stage.shape(x));
    Bounds bounds(rank);
    for (const Value* result : results) {
      place_part(stage, x, bounds, result);
      bounds.firsts[normalize_axis(axis, rank)] += stage.shape(result)[normalize_axis(axis, rank)];
    }
    return kBound;
  };
  return Lowering{.operands = {x}, .bind = bind, .results = results, .any_type = true};
}

// Gather with a single known index.
OrDecline<Placement> gather(const Operands& op, Placement x, const Ints& /*shape*/) {
  const std::optional<Tensor>& indices = op.input(1).constant;
  if (!indices || indices->size() != 1) return not_applicable();
  const View axis = {std::exchange(x.axes[normalize_axis(op.integer("axis"), op.rank(0))], {})};
  const auto index = indices->item<int64_t>();
  if (index < -axis.size() || index >= axis.size()) return not_applicable();
  x.offset += axis.position(index < 0 ? index + axis.size() : index);
  return x;
}

OrDecline<Lowering> lower_dropout(const Operands& op, const Context& context) {
  const bool training = op.version() < 7 ? !op.flag("is_test") : op.flag("training_mode");
  if (training) return decline("training mode is not supported");
  return view<reshape>(op, context);
}

// Small results are computed when binding, and never get here.
OrDecline<Lowering> lower_constant_of_shape(const Operands& op, const Context& /*context*/) {
  const auto bind = [value = op.tensor("value").value_or(Tensor::scalar(0.0F))](StageBuilder& stage) {
    stage.place_view(stage.result(), Placement{stage.constant(value)}.broadcast_to(stage.result_shape()));
    return BindResult(kBound);
  };
  return Lowering{.bind = bind, .any_type = true};
}

constexpr Rule kViewsRules[] = {
    {"ConstantOfShape", lower_constant_of_shape},
    {"Crop", part<crop_bounds>},
    {"DepthToSpace", view<depth_to_space>},
    {"Dropout", lower_dropout},
    {"Expand", view<expand>},
    {"Flatten", view<reshape>},
    {"Gather", view<gather>},
    {"Identity", view<reshape>},
    {"Reshape", view<reshape>},
    {"Slice", part<slice_bounds>},
    {"SpaceToDepth", view<space_to_depth>},
    {"Split", lower_split},
    {"Squeeze", view<reshape>},
    {"Tile", view<tile>},
    {"Transpose", view<transpose>},
    {"Unsqueeze", view<reshape>},
};

}  // namespace

Family views_family() { return {kViewsRules}; }

}  // namespace nnferry::engine
