// TopK of floats.

#include "engine/bind/stage_builder.h"
#include "runtime/steps/rowwise/ranking.h"

namespace nnferry::engine {
namespace {

OrDecline<Lowering> lower_top_k(const Operands& op, const Context& /*context*/) {
  const Value* x = op.node().input(0);
  const Value* values = op.node().output(0);
  const Value* indices = op.node().output(1);
  if (!values || !indices) return decline("an output is omitted");
  const int64_t stated_axis = op.integer("axis");
  const bool largest = op.flag("largest", true);
  const auto bind = [=](StageBuilder& stage) -> BindResult {
    if (stage.dtype(x) != DType::kFloat) return unsupported_type(stage.dtype(x));
    const Ints shape = stage.shape(x);
    const int64_t axis = normalize_axis(stated_axis, std::ssize(shape));
    const kernels::Ranking ranking{element_count(shape, 0, axis), shape[axis],
                                   element_count(shape, axis + 1, std::ssize(shape)),
                                   stage.shape(values)[axis], largest};
    stage.add(
        {.kernel = runtime::RankRows{ranking},
         .reads = {stage.read(x)},
         .writes = {stage.new_result(values, Layout::kPlain), stage.new_result(indices, Layout::kPlain)},
         .task_scratch = ranking.length * int64_t{sizeof(int64_t)}});
    return kBound;
  };
  return Lowering{.operands = {x}, .bind = bind, .results = {values, indices}, .any_type = true};
}

constexpr Rule kTopKRules[] = {{"TopK", lower_top_k}};

}  // namespace

Family top_k_family() { return {kTopKRules}; }

}  // namespace nnferry::engine
