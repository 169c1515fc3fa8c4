// The Reduce operators, ArgMax and ArgMin.

#include <algorithm>

#include "engine/bind/stage_builder.h"
#include "engine/lowering/axis_extent.h"
#include "runtime/steps/movement/rearrange.h"
#include "runtime/steps/rowwise/reduce.h"

namespace nnferry::engine {
namespace {

using kernels::Reduction;
using runtime::AxisExtent;
using runtime::Slot;

void add_reduction(StageBuilder& stage, const Value* x, const Ints& axes,
                   const std::function<runtime::Kernel(AxisExtent)>& kernel) {
  Ints shape = stage.shape(x);
  const Layout layout = stage.layout(x);
  Ints order = memory_order(std::ssize(shape), layout);
  Slot input;
  if (extent_of(shape, order, axes)) {
    input = stage.read(x, layout);
  } else {
    std::stable_partition(order.begin(), order.end(),
                          [&](int64_t axis) { return std::ranges::count(axes, axis) > 0; });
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
OrDecline<Lowering> reduce(const Operands& op, const Context& /*context*/) {
  const auto bind = [node = &op.node()](StageBuilder& stage) -> BindResult {
    add_reduction(stage, node->input(0), stage.parameters(*node, reduced_axes), [](AxisExtent extent) {
      return runtime::ReduceAxis{kReduction, extent};
    });
    return kBound;
  };
  return Lowering{{op.node().input(0)}, bind};
}

OrDecline<Lowering> lower_extreme(const Operands& op, const Context& /*context*/) {
  const Value* x = op.node().input(0);
  const kernels::ExtremeSearch search = {op.node().is("ArgMax"), op.flag("select_last_index")};
  const auto bind = [=, axis = op.integer("axis")](StageBuilder& stage) -> BindResult {
    if (stage.dtype(x) != DType::kFloat) return unsupported_type(stage.dtype(x));
    add_reduction(stage, x, {normalize_axis(axis, std::ssize(stage.shape(x)))}, [&](AxisExtent extent) {
      return runtime::FindExtreme{search, extent};
    });
    return kBound;
  };
  return Lowering{.operands = {x}, .bind = bind, .any_type = true};
}

constexpr Rule kReductionsRules[] = {
    {"ArgMax", lower_extreme},
    {"ArgMin", lower_extreme},
    {"ReduceL1", reduce<Reduction::kL1>},
    {"ReduceL2", reduce<Reduction::kL2>},
    {"ReduceMax", reduce<Reduction::kMax>},
    {"ReduceMean", reduce<Reduction::kMean>},
    {"ReduceMin", reduce<Reduction::kMin>},
    {"ReduceSum", reduce<Reduction::kSum>},
    {"ReduceSumSquare", reduce<Reduction::kSumSquare>},
};

}  // namespace

Family reductions_family() { return {kReductionsRules}; }

}  // namespace nnferry::engine
