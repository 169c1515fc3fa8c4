// TensorScatter, which updates a KV cache.

#include "engine/bind/stage_builder.h"
#include "engine/lowering/optional_operands.h"
#include "runtime/steps/movement/rows.h"

namespace nnferry::engine {
namespace {

OrDecline<Lowering> lower_cache_update(const Operands& op, const Context& /*context*/) {
  if (op.text("mode") != "linear") return decline("mode '{}' is not supported", op.text("mode"));
  const Node& node = op.node();
  const auto bind = [&node, stated_axis = op.integer("axis")](StageBuilder& stage) -> BindResult {
    const Value* starts = node.input(2);
    if (starts && stage.dtype(starts) != DType::kInt64) return unsupported_type(stage.dtype(starts));
    const Ints& shape = stage.result_shape();
    const int64_t axis = normalize_axis(stated_axis, std::ssize(shape));
    const int64_t row_bytes =
        element_count(shape, axis + 1, std::ssize(shape)) * byte_width(stage.dtype(stage.result()));
    stage.add({runtime::UpdateCache{shape[0], element_count(shape, 1, axis), shape[axis],
                                    stage.shape(node.input(1))[axis], row_bytes},
               {stage.read(node.input(0)), stage.read(node.input(1)), stage.read_if_given(starts)},
               {stage.new_result()}});
    return kBound;
  };
  return lowering_with_all_inputs(node, {}, bind, {.any_type = true});
}

constexpr Rule kTensorScatterRules[] = {{"TensorScatter", lower_cache_update}};

}  // namespace

Family tensor_scatter_family() { return {kTensorScatterRules}; }

}  // namespace nnferry::engine
