#include "engine/lowering/attention/heads.h"

#include <cmath>

#include "runtime/steps/movement/rearrange.h"

namespace nnferry::engine {
namespace {

// Heads with one query each that share their keys become the rows of one head, which reads the keys once.
void stack_heads(runtime::Attend& step) {
  if (step.attention.queries > 1 || step.batch.size() < 2 || step.batch.back() == 1) return;
  if (step.keys.batch_strides.back() != 0 || step.values.batch_strides.back() != 0) return;
  step.attention.queries = step.batch.back();
  step.attention.queries_are_heads = true;
  step.attention.output_stride = step.output.batch_strides.back();
  for (runtime::Matrices* rows : {&step.queries, &step.mask, &step.penalties, &step.sinks})
    rows->strides.row = rows->batch_strides.back();
  step.batch.pop_back();
  for (runtime::Matrices* matrices :
       {&step.queries, &step.keys, &step.values, &step.mask, &step.penalties, &step.sinks, &step.output})
    matrices->batch_strides.pop_back();
}

}  // namespace

void AttentionOperands::add_step(StageBuilder& stage, kernels::Attention attention) const {
  const size_t rank = output.shape.size() - 2;
  attention.queries = output.shape[rank];
  attention.keys = keys.layout.shape.back();
  attention.key_size = queries.layout.shape.back();
  attention.value_size = output.shape.back();
  attention.output_stride = output.strides[rank];
  attention.in_bfloat16 = stage.precision() == EnginePrecision::kBfloat16;
  runtime::Attend kernel{.attention = attention,
                         .batch = {output.shape.begin(), output.shape.end() - 2},
                         .queries = queries.layout.matrices(rank),
                         .keys = keys.layout.matrices(rank),
                         .values = values.layout.matrices(rank),
                         .mask = mask.layout.matrices(rank),
                         .penalties = penalties.layout.matrices(rank),
                         .sinks = sinks.layout.matrices(rank),
                         .output = output.matrices(rank),
                         .past = past,
                         .covered_keys = covered_keys,
                         .grows = grows};
  stack_heads(kernel);
  stage.add(
      {.kernel = kernel,
       .reads = {queries.slot, keys.slot, values.slot, mask.slot, penalties.slot, sinks.slot, valid_keys,
                 first_queries},
       .writes = {stage.new_result()},
       .task_scratch = kernels::scratch_floats(kernel.attention) * static_cast<int64_t>(sizeof(float))});
}

void AttentionOperands::add_step_by_groups(StageBuilder& stage, std::optional<double> scale,
                                           kernels::Attention attention) {
  const int64_t groups = keys.layout.shape[1];
  attention.factor =
      static_cast<float>(scale.value_or(1 / std::sqrt(static_cast<double>(keys.layout.shape[3]))));
  keys.layout = keys.layout.permuted({0, 1, 3, 2});
  output = Strided::by_head(stage.result_shape(), queries.layout.shape[1]);
  for (Strided* layout : {&queries.layout, &keys.layout, &values.layout, &mask.layout, &penalties.layout,
                          &sinks.layout, &output}) {
    while (layout->shape.size() < 4) *layout = layout->with_axis_at(0);
    *layout = layout->split(1, layout->shape[1] == 1 ? 1 : groups);
  }
  add_step(stage, attention);
}

StridedSlot mask_for_keys(StageBuilder& stage, const StridedSlot& mask, int64_t keys) {
  Ints shape = mask.layout.shape;
  if (shape.back() != 1 || keys == 1) return mask;
  const kernels::View repeated = kernels::View::joined({{{element_count(shape), 1}}, {{keys, 0}}});
  shape.back() = keys;
  const runtime::Slot slot = stage.scratch(element_count(shape));
  stage.add({runtime::Rearrange{{{repeated, sizeof(float)}}}, {mask.slot}, {slot}});
  return {slot, Strided::dense(shape)};
}

StridedSlot penalties_of(StageBuilder& stage, const Value* mask, runtime::MaskPenalties::Form form,
                         const Ints& shape, float penalty) {
  const runtime::Slot slot = stage.scratch(element_count(shape));
  stage.add({runtime::MaskPenalties{form, element_count(shape) / shape.back(), shape.back(), penalty},
             {stage.read(mask)},
             {slot}});
  return {slot, Strided::dense(shape)};
}

}  // namespace nnferry::engine
