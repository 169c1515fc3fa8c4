#include "runtime/steps/image/pooling.h"
#include "engine/bind/stage_builder.h"
#include "engine/lowering/image_window.h"
#include "ops/nn/pool.h"

namespace nnferry::engine {
namespace {

// A longer sum of floats would drift from the reference's sum of doubles.
constexpr int64_t kMaxTapsPerAxis = 4096;

kernels::Pooling kernel_pooling(Pooling pooling, bool count_include_pad) {
  if (pooling == Pooling::kMax) return kernels::Pooling::kMax;
  return count_include_pad ? kernels::Pooling::kAverageWithPadding : kernels::Pooling::kAverage;
}

// The window as the pooling kernel takes it, which needs a tap inside the image for each output.
OrDecline<kernels::Window> pooling_window(const WindowAxes& axes, int64_t images) {
  OrDecline<kernels::Window> window = image_window(axes, images);
  if (!window) return window;
  for (const kernels::WindowAxis& axis : {window->y, window->x}) {
    if (axis.taps > kMaxTapsPerAxis)
      return decline("a window of size {} is above {}", axis.taps, kMaxTapsPerAxis);
    for (int64_t position = 0; position < axis.output; ++position) {
      if (axis.taps_inside(position).size() == 0) return decline("a window covers only padding");
    }
  }
  return window;
}

// Each slice of a volume is pooled as an image, and then the slices as the pixels of a column.
BindResult bind_volume(StageBuilder& stage, const Value* x, kernels::Pooling pooling, const Window& window) {
  const Ints& shape = stage.shape(x);
  const WindowAxes axes = window.over(shape);
  const OrDecline<kernels::Window> slices = pooling_window({axes[1], axes[2]}, shape[0] * shape[2]);
  const OrDecline<kernels::Window> column = pooling_window({axes[0]}, shape[0]);
  if (!slices) return slices.why();
  if (!column) return column.why();
  const int64_t slice = slices->y.output * slices->x.output * shape[1];
  const runtime::Slot pooled = stage.scratch(slices->images * slice);
  stage.add({runtime::Pool{pooling, *slices, shape[1]}, {stage.read(x, Layout::kChannelsLast)}, {pooled}});
  stage.add({runtime::Pool{pooling, *column, slice}, {pooled}, {stage.new_result(Layout::kChannelsLast)}});
  return kBound;
}

BindResult bind_pool(StageBuilder& stage, const Value* x, kernels::Pooling pooling, const Window& window) {
  if (stage.shape(x).size() == 5) return bind_volume(stage, x, pooling, window);
  const OrDecline<kernels::Window> image = pooling_window(window.over(stage.shape(x)), stage.shape(x)[0]);
  if (!image) return image.why();
  stage.add({.kernel = runtime::Pool{pooling, *image, stage.shape(x)[1]},
             .reads = {stage.read(x, Layout::kChannelsLast)},
             .writes = {stage.new_result(Layout::kChannelsLast)}});
  return kBound;
}

Window window_over_all(const Ints& shape) {
  const size_t axes = shape.size() - 2;
  return {.kernel = Ints(shape.begin() + 2, shape.end()),
          .strides = Ints(axes, 1),
          .dilations = Ints(axes, 1),
          .pads = Ints(2 * axes, 0)};
}

OrDecline<Lowering> lower_pool(const Operands& op, const Context& /*context*/) {
  const Pool pool = Pool::read(op);
  const kernels::Pooling pooling = kernel_pooling(pool.pooling, pool.count_include_pad);
  const Value* x = op.node().input(0);
  return Lowering{{x}, [=](StageBuilder& stage) { return bind_pool(stage, x, pooling, pool.window); }};
}

OrDecline<Lowering> lower_global_pool(const Operands& op, const Context& /*context*/) {
  const kernels::Pooling pooling = kernel_pooling(GlobalPool::read(op).pooling, false);
  const Value* x = op.node().input(0);
  const auto bind = [=](StageBuilder& stage) -> BindResult {
    if (stage.shape(x).size() <= 2) return decline("the input has no spatial axis");
    return bind_pool(stage, x, pooling, window_over_all(stage.shape(x)));
  };
  return Lowering{{x}, bind};
}

constexpr Rule kPoolingRules[] = {
    {"AveragePool", lower_pool},
    {"GlobalAveragePool", lower_global_pool},
    {"GlobalMaxPool", lower_global_pool},
    {"MaxPool", lower_pool},
};

}  // namespace

Family pooling_family() { return {kPoolingRules}; }

}  // namespace nnferry::engine
