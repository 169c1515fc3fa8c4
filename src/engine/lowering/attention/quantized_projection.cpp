#include "engine/lowering/attention/quantized_projection.h"

#include "engine/lowering/optional_operands.h"
#include "engine/lowering/quant/quant_params.h"
#include "ops/attention/attention_attributes.h"

namespace nnferry::engine {

OrDecline<QuantizedProjection> QuantizedProjection::of(const Node& node, const Constants& constants) {
  using At = ProjectingAttentionAttributes;
  const OrDecline<IntegerLayer> layer = IntegerLayer::of(
      {node.input(At::kWeights), false, node.input(At::kWeightZeroPoint)}, std::nullopt, constants);
  if (!layer) return layer.why();
  if (const auto why = check_per_filter(node.input(At::kWeightScale), constants, layer->filters().filters))
    return *why;
  return QuantizedProjection(node, *layer);
}

std::optional<Decline> QuantizedProjection::check(const StageBuilder& stage) const {
  using At = ProjectingAttentionAttributes;
  for (const Value* parameter : {node_->input(At::kInputScale), node_->input(At::kInputZeroPoint)}) {
    if (parameter && element_count(stage.shape(parameter)) != 1)
      return decline("{} is not one value", parameter);
  }
  if (auto why = check_types(stage, *node_, {At::kInputScale, At::kWeightScale})) return why;
  return check_byte_type(stage.dtype(node_->input(At::kInput)));
}

void QuantizedProjection::add_step(StageBuilder& stage, runtime::Slot result) const {
  using At = ProjectingAttentionAttributes;
  using runtime::MultiplyIntegers;
  runtime::Step step = *layer_.step(stage, node_->input(At::kInput));
  set_parameter(stage, step, MultiplyIntegers::kInputZeroPoints, node_->input(At::kInputZeroPoint));
  set_parameter(stage, step, MultiplyIntegers::kInputScales, node_->input(At::kInputScale));
  set_parameter(stage, step, MultiplyIntegers::kWeightScales, node_->input(At::kWeightScale));
  MultiplyIntegers& kernel = *step.kernel.as<MultiplyIntegers>();
  kernel.product.result = kernels::IntegerProduct::Result::kFloats;
  step.task_scratch = kernel.task_scratch();
  step.epilogue.shift = stage.read(node_->input(At::kBias));
  step.writes = {result};
  stage.add(std::move(step));
}

}  // namespace nnferry::engine
