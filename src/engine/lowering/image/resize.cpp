// Resize and Upsample with linear or cubic interpolation, as one filter pass for each axis.

#include <algorithm>

#include "engine/bind/stage_builder.h"
#include "engine/lowering/axis_extent.h"
#include "ops/image/resample.h"

namespace nnferry::engine {
namespace {

using runtime::Slot;

OrDecline<kernels::AxisFilter> filter_of(const Sampling& sampling, const ResizedAxis& along) {
  if (along.output > kMaxFilterLength) return decline("an axis of size {} is too long", along.output);
  kernels::AxisFilter filter = {along.input};
  for (const std::optional<std::vector<Tap>>& taps : interpolation_taps(sampling, along)) {
    if (!taps) return decline("the region of interest reaches outside the input");
    filter.taps_of_output.push_back({std::ssize(filter.taps), std::ssize(filter.taps) + std::ssize(*taps)});
    for (const Tap& tap : *taps) filter.taps.push_back({tap.index, static_cast<float>(tap.weight)});
  }
  return filter;
}

BindResult bind_interpolation(StageBuilder& stage, const Node& node) {
  const Value* x = node.input(0);
  Resampling resampling =
      stage.parameters(node, [&](const Operands& op) { return read_resampling(op, stage.result_shape()); });
  std::erase_if(resampling.axes, [](const ResizedAxis& along) { return along.changes_nothing(); });
  if (resampling.sampling.mode == Sampling::Mode::kNearest) return not_applicable();
  // Later axes have shorter rows and cost more, so they are resized while the tensor is smallest.
  std::ranges::sort(resampling.axes, {}, [](const ResizedAxis& along) {
    return along.output > along.input ? 2 * kMaxRank - along.axis : along.axis;
  });
  const Layout layout = stage.layout(x);
  Ints shape = stage.shape(x);
  const Ints order = memory_order(std::ssize(shape), layout);
  std::vector<runtime::FilterAxis> passes;
  for (const ResizedAxis& along : resampling.axes) {
    OrDecline<kernels::AxisFilter> filter = filter_of(resampling.sampling, along);
    if (!filter) return filter.why();
    shape[along.axis] = along.output;
    passes.push_back({std::move(*filter), *extent_of(shape, order, {along.axis})});
  }
  Slot present = stage.read(x, layout);
  for (const runtime::FilterAxis& pass : passes) {
    const Slot next = stage.scratch(pass.output.outer * pass.output.length * pass.output.inner);
    stage.add({pass, {present}, {next}});
    present = next;
  }
  stage.place_result(stage.result(), present, layout);
  return kBound;
}

OrDecline<Lowering> lower_interpolation(const Operands& op, const Context& /*context*/) {
  return Lowering{{op.node().input(0)},
                  [node = &op.node()](StageBuilder& stage) { return bind_interpolation(stage, *node); }};
}

constexpr Rule kResizeRules[] = {{"Resize", lower_interpolation}, {"Upsample", lower_interpolation}};

}  // namespace

Family resize_family() { return {kResizeRules}; }

}  // namespace nnferry::engine
