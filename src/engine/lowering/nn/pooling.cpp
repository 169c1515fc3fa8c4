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

// Each window must also touch the image.
bool suits_kernel(const kernels::WindowAxis& axis) {
  if (axis.taps > kMaxTapsPerAxis) return false;
  for (int64_t position = 0; position < axis.output; ++position) {
    if (axis.taps_inside(position).size() == 0) return false;
  }
  return true;
}

// Each slice of a volume is pooled as an image, and then the slices as the pixels of a column.
bool bind_volume(StageBuilder& stage, const Value* x, kernels::Pooling pooling, const Window& window) {
  const Ints& shape = stage.shape(x);
  const WindowAxes axes = window.over(shape);
  const std::optional<kernels::Window> slices = image_window({axes[1], axes[2]}, shape[0] * shape[2]);
  const std::optional<kernels::Window> column = image_window({axes[0]}, shape[0]);
  if (!slices || !column || !suits_kernel(slices->y) || !suits_kernel(slices->x) || !suits_kernel(column->x))
    return false;
  const int64_t slice = slices->y.output * slices->x.output * shape[1];
  const runtime::Slot pooled = stage.scratch(slices->images * slice);
  stage.add({runtime::Pool{pooling, *slices, shape[1]}, {stage.read(x, Layout::kChannelsLast)}, {pooled}});
  stage.add({runtime::Pool{pooling, *column, slice}, {pooled}, {stage.new_result(Layout::kChannelsLast)}});
  return true;
}

bool bind_pool(StageBuilder& stage, const Value* x, kernels::Pooling pooling, const Window& window) {
  if (stage.shape(x).size() == 5) return bind_volume(stage, x, pooling, window);
  const std::optional<kernels::Window> image = image_window(window, stage.shape(x));
  if (!image || !suits_kernel(image->y) || !suits_kernel(image->x)) return false;
  stage.add({.kernel = runtime::Pool{pooling, *image, stage.shape(x)[1]},
             .reads = {stage.read(x, Layout::kChannelsLast)},
             .writes = {stage.new_result(Layout::kChannelsLast)}});
  return true;
}

Window window_over_all(const Ints& shape) {
  const size_t axes = shape.size() - 2;
  return {.kernel = Ints(shape.begin() + 2, shape.end()),
          .strides = Ints(axes, 1),
          .dilations = Ints(axes, 1),
          .pads = Ints(2 * axes, 0)};
}

std::optional<Lowering> lower_pool(const Operands& op, const Context& /*context*/) {
  const Pool pool = Pool::read(op);
  const kernels::Pooling pooling = kernel_pooling(pool.pooling, pool.count_include_pad);
  const Value* x = op.node().input(0);
  return Lowering{{x}, [=](StageBuilder& stage) { return bind_pool(stage, x, pooling, pool.window); }};
}

std::optional<Lowering> lower_global_pool(const Operands& op, const Context& /*context*/) {
  const kernels::Pooling pooling = kernel_pooling(GlobalPool::read(op).pooling, false);
  const Value* x = op.node().input(0);
  const auto bind = [=](StageBuilder& stage) {
    return stage.shape(x).size() > 2 && bind_pool(stage, x, pooling, window_over_all(stage.shape(x)));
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
