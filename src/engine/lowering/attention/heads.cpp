#include "engine/lowering/attention/heads.h"

namespace nnferry::engine {

void AttentionOperands::add_step(StageBuilder& stage, kernels::Attention attention) const {
  const size_t rank = output.shape.size() - 2;
  attention.queries = output.shape[rank];
  attention.keys = keys.layout.shape.back();
  attention.key_size = queries.layout.shape.back();
  attention.value_size = output.shape.back();
  attention.output_stride = output.strides[rank];
  const runtime::Attend kernel{attention,
                               {output.shape.begin(), output.shape.end() - 2},
                               queries.layout.matrices(rank),
                               keys.layout.matrices(rank),
                               values.layout.matrices(rank),
                               mask.layout.matrices(rank),
                               output.matrices(rank),
                               past};
  stage.add({.kernel = kernel,
             .reads = {queries.slot, keys.slot, values.slot, mask.slot, valid_keys},
             .writes = {stage.new_result()},
             .task_scratch = kernels::scratch_floats(attention) * static_cast<int64_t>(sizeof(float))});
}

}  // namespace nnferry::engine
