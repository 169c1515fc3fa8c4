// The Reduce operators, ArgMax and ArgMin.

#include <algorithm>

#include "engine/bind/stage_builder.h"
#include "engine/lowering/axis_extent.h"
#include "engine/lowering/number_type.h"
#include "runtime/steps/movement/rearrange.h"
#include "runtime/steps/rowwise/fold.h"
#include "runtime/steps/rowwise/reduce.h"

namespace nnferry::engine {
namespace {

using kernels::Reduction;
using runtime::AxisExtent;
using runtime::FoldAxis;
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
    const int64_t width = byte_width(stage.dtype(x));
    input = stage.scratch<char>(element_count(shape) * width);
    stage.add({runtime::Rearrange{{{source.view(), width}}}, {source.slot}, {input}});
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

// For integers, and for products of floats.
template <FoldAxis::Operation kOperation>
OrDecline<Lowering> reduce_by_folding(const Operands& op, const Context& /*context*/) {
  const auto bind = [node = &op.node()](StageBuilder& stage) -> BindResult {
    const Value* x = node->input(0);
    const auto type = number_type(stage.dtype(x));
    if (!type || (is_float(stage.dtype(x)) && kOperation != FoldAxis::Operation::kProduct))
      return not_applicable();
    add_reduction(stage, x, stage.parameters(*node, reduced_axes), [&](AxisExtent extent) {
      return FoldAxis{kOperation, FoldAxis::Result::kTotal, *type, extent};
    });
    return kBound;
  };
  return Lowering{.operands = {op.node().input(0)}, .bind = bind, .any_type = true};
}

OrDecline<Lowering> lower_extreme(const Operands& op, const Context& /*context*/) {
  const Value* x = op.node().input(0);
  const kernels::ExtremeSearch search = {op.node().is("ArgMax"), op.flag("select_last_index")};
  const auto bind = [=, axis = op.integer("axis")](StageBuilder& stage) -> BindResult {
    const auto type = number_type(stage.dtype(x));
    if (!type || type == runtime::Number::kDouble) return unsupported_type(stage.dtype(x));
    add_reduction(
        stage, x, {normalize_axis(axis, std::ssize(stage.shape(x)))},
        [&](AxisExtent extent) -> runtime::Kernel {
          if (type == runtime::Number::kFloat) return runtime::FindExtreme{search, extent};
          const auto operation = search.largest ? FoldAxis::Operation::kMax : FoldAxis::Operation::kMin;
          return FoldAxis{operation, FoldAxis::Result::kPosition, *type, extent, search.prefer_last};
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
    {"ReduceMax", reduce_by_folding<FoldAxis::Operation::kMax>},
    {"ReduceMean", reduce<Reduction::kMean>},
    {"ReduceMin", reduce<Reduction::kMin>},
    {"ReduceMin", reduce_by_folding<FoldAxis::Operation::kMin>},
    {"ReduceProd", reduce_by_folding<FoldAxis::Operation::kProduct>},
    {"ReduceSum", reduce<Reduction::kSum>},
    {"ReduceSum", reduce_by_folding<FoldAxis::Operation::kSum>},
    {"ReduceSumSquare", reduce<Reduction::kSumSquare>},
};

}  // namespace

Family reductions_family() { return {kReductionsRules}; }

}  // namespace nnferry::engine
