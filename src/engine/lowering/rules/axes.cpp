// Operators that combine the elements along some axes: reductions, interpolation and normalization of images.

#include <algorithm>

#include "engine/bind/stage_builder.h"
#include "engine/lowering/tuning.h"
#include "ops/image/resample.h"
#include "runtime/steps/formula.h"
#include "runtime/steps/rearrange.h"
#include "runtime/steps/reduce.h"

namespace nnferry::engine {
namespace {

using kernels::Reduction;
using runtime::AxisExtent;
using runtime::Slot;

// Every cached stage keeps its filters.
constexpr int64_t kMaxFilterLength = 1 << 20;

bool contains(const Ints& axes, int64_t axis) { return std::ranges::count(axes, axis) > 0; }

// Nothing unless `axes` are neighbours in memory.
std::optional<AxisExtent> extent_of(const Ints& shape, const Ints& order, const Ints& axes) {
  AxisExtent extent;
  bool reached = false;
  for (const int64_t axis : order) {
    if (!contains(axes, axis)) {
      (reached ? extent.inner : extent.outer) *= shape[axis];
    } else if (shape[axis] > 1 || axes.size() == 1) {
      if (extent.inner > 1) return std::nullopt;
      extent.length *= shape[axis];
      reached = true;
    }
  }
  return extent;
}

void add_reduction(StageBuilder& stage, const Value* x, const Ints& axes,
                   const std::function<runtime::Kernel(AxisExtent)>& kernel) {
  Ints shape = stage.shape(x);
  const Layout layout = stage.layout(x);
  Ints order = memory_order(std::ssize(shape), layout);
  Slot input;
  if (extent_of(shape, order, axes)) {
    input = stage.read(x, layout);
  } else {
    std::stable_partition(order.begin(), order.end(), [&](int64_t axis) { return contains(axes, axis); });
    const Placement source = stage.locate(x).transposed(order);
    input = stage.scratch(element_count(shape));
    stage.add({runtime::Rearrange{{{source.view(), sizeof(float)}}}, {source.slot}, {input}});
  }
  const AxisExtent extent = *extent_of(shape, order, axes);
  for (const int64_t axis : axes) shape[axis] = 1;
  const Slot output = stage.scratch<char>(element_count(shape) * byte_width(stage.dtype(stage.result())));
  stage.add({kernel(extent), {input}, {output}});
  stage.place_view(stage.result(), Placement::dense(output, shape, order));
}

Ints reduced_axes(const Operands& op) {
  const Ints axes = op.integers("axes");
  return axes.empty() && !op.flag("noop_with_empty_axes") ? iota(op.rank(0))
                                                          : normalize_axes(axes, op.rank(0));
}

template <Reduction kReduction>
std::optional<Tuning> reduce(const Operands& op, const Context& /*context*/) {
  const auto bind = [node = &op.node()](StageBuilder& stage) {
    add_reduction(stage, node->input(0), stage.parameters(*node, reduced_axes), [](AxisExtent extent) {
      return runtime::ReduceAxis{kReduction, extent};
    });
    return true;
  };
  return Tuning{{op.node().input(0)}, bind};
}

std::optional<Tuning> tune_extreme(const Operands& op, const Context& /*context*/) {
  const Value* x = op.node().input(0);
  const kernels::ExtremeSearch search = {op.node().is("ArgMax"), op.flag("select_last_index")};
  const auto bind = [=, axis = op.integer("axis")](StageBuilder& stage) {
    if (stage.dtype(x) != DType::kFloat) return false;
    add_reduction(stage, x, {normalize_axis(axis, std::ssize(stage.shape(x)))}, [&](AxisExtent extent) {
      return runtime::FindExtreme{search, extent};
    });
    return true;
  };
  return Tuning{.operands = {x}, .bind = bind, .any_type = true};
}

// Nothing if a crop reaches outside the input.
std::optional<kernels::AxisFilter> filter_of(const Sampling& sampling, const ResizedAxis& along) {
  if (along.output > kMaxFilterLength) return std::nullopt;
  kernels::AxisFilter filter = {along.input};
  for (const std::optional<std::vector<Tap>>& taps : interpolation_taps(sampling, along)) {
    if (!taps) return std::nullopt;
    filter.taps_of_output.push_back({std::ssize(filter.taps), std::ssize(filter.taps) + std::ssize(*taps)});
    for (const Tap& tap : *taps) filter.taps.push_back({tap.index, static_cast<float>(tap.weight)});
  }
  return filter;
}

bool bind_interpolation(StageBuilder& stage, const Node& node) {
  const Value* x = node.input(0);
  Resampling resampling =
      stage.parameters(node, [&](const Operands& op) { return read_resampling(op, stage.result_shape()); });
  std::erase_if(resampling.axes, [](const ResizedAxis& along) { return along.changes_nothing(); });
  if (resampling.sampling.mode == Sampling::Mode::kNearest) return false;
  // Later axes have shorter rows and cost more, so they get their turn while the tensor is small.
  std::ranges::sort(resampling.axes, {}, [](const ResizedAxis& along) {
    return along.output > along.input ? 2 * kMaxRank - along.axis : along.axis;
  });
  const Layout layout = stage.layout(x);
  Ints shape = stage.shape(x);
  const Ints order = memory_order(std::ssize(shape), layout);
  std::vector<runtime::FilterAxis> passes;
  for (const ResizedAxis& along : resampling.axes) {
    std::optional<kernels::AxisFilter> filter = filter_of(resampling.sampling, along);
    if (!filter) return false;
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
  return true;
}

std::optional<Tuning> tune_interpolation(const Operands& op, const Context& /*context*/) {
  return Tuning{{op.node().input(0)},
                [node = &op.node()](StageBuilder& stage) { return bind_interpolation(stage, *node); }};
}

std::optional<Tuning> tune_group_normalization(const Operands& op, const Context& /*context*/) {
  using runtime::NormalizeGroups;
  const std::vector<const Value*> inputs(op.node().inputs().begin(), op.node().inputs().end());
  const int64_t groups = op.integer("num_groups", 0);
  const auto bind = [=, epsilon = op.real("epsilon")](StageBuilder& stage) {
    const Ints& shape = stage.result_shape();
    if (shape.size() < 3) return false;
    const int64_t channels = shape[1];
    const NormalizeGroups kernel = {.input = {shape[0], element_count(shape, 2, std::ssize(shape)), channels},
                                    .channels_per_group = groups > 0 ? channels / groups : 1,
                                    .channels_per_scale = channels / stage.shape(inputs[1])[0],
                                    .epsilon = epsilon};
    stage.add({kernel,
               {stage.read(inputs[0], Layout::kChannelsLast), stage.read(inputs[1]), stage.read(inputs[2])},
               {stage.new_result(Layout::kChannelsLast),
                stage.scratch<double>(NormalizeGroups::kDoublesPerChannel * channels),
                stage.scratch(NormalizeGroups::kFloatsPerChannel * channels)}});
    return true;
  };
  return Tuning{inputs, bind};
}

// x * exp(-beta * log(bias + a filter of the squares)), in the layout that gives the filter long rows.
std::optional<Tuning> tune_lrn(const Operands& op, const Context& /*context*/) {
  using enum kernels::Formula::Op;
  const Value* x = op.node().input(0);
  const int64_t size = op.integer("size");
  const auto weight = static_cast<float>(op.real("alpha") / static_cast<double>(size));
  const auto bias = static_cast<float>(op.real("bias"));
  const auto beta = static_cast<float>(op.real("beta"));
  constexpr int64_t kMaxSize = 64;
  if (size > kMaxSize || !(weight > 0 && bias > 0 && beta > 0)) return std::nullopt;
  const auto bind = [=](StageBuilder& stage) {
    const Ints& shape = stage.shape(x);
    if (shape[1] * size > kMaxFilterLength) return false;
    const int64_t count = element_count(shape);
    kernels::AxisFilter filter = {shape[1]};
    for (int64_t channel = 0; channel < shape[1]; ++channel) {
      const int64_t first = std::ssize(filter.taps);
      const int64_t end = std::min(channel + size / 2 + 1, shape[1]);
      for (int64_t tap = std::max<int64_t>(channel - (size - 1) / 2, 0); tap < end; ++tap)
        filter.taps.push_back({tap, weight});
      filter.taps_of_output.push_back({first, std::ssize(filter.taps)});
    }
    const kernels::Formula::Input dense = {kernels::View::dense(count)};
    const kernels::Formula square = {{dense}, {{kMultiply}}};
    const kernels::Formula divide = {{dense, dense},
                                     {{.op = kShift, .a = 1, .alpha = bias},
                                      {kLog, 2},
                                      {.op = kScale, .a = 3, .alpha = -beta},
                                      {kExp, 4},
                                      {kMultiply, 0, 5}}};
    const Slot input = stage.read(x);
    const Slot squares = stage.scratch(count);
    const Slot sums = stage.scratch(count);
    stage.add({runtime::Evaluate{square, count}, {input}, {squares}});
    stage.add(
        {runtime::FilterAxis{filter, *extent_of(shape, iota(std::ssize(shape)), {1})}, {squares}, {sums}});
    stage.add({runtime::Evaluate{divide, count}, {input, sums}, {stage.new_result()}});
    return true;
  };
  return Tuning{{x}, bind};
}

constexpr TunerEntry kTuners[] = {
    {"ArgMax", tune_extreme},
    {"ArgMin", tune_extreme},
    {"GroupNormalization", tune_group_normalization},
    {"InstanceNormalization", tune_group_normalization},
    {"LRN", tune_lrn},
    {"ReduceL1", reduce<Reduction::kL1>},
    {"ReduceL2", reduce<Reduction::kL2>},
    {"ReduceMax", reduce<Reduction::kMax>},
    {"ReduceMean", reduce<Reduction::kMean>},
    {"ReduceMin", reduce<Reduction::kMin>},
    {"ReduceSum", reduce<Reduction::kSum>},
    {"ReduceSumSquare", reduce<Reduction::kSumSquare>},
    {"Resize", tune_interpolation},
    {"Upsample", tune_interpolation},
};

}  // namespace

Family axes_family() { return {kTuners}; }

}  // namespace nnferry::engine
