// Gemm and MatMul with constant weights, which are packed once.

#include "base/files/mapped_file.h"
#include "engine/bind/stage_builder.h"
#include "engine/lowering/bias.h"
#include "ops/math/matrix.h"
#include "runtime/steps/conv/convolution.h"

namespace nnferry::engine {
namespace {

// Packs the weights straight from the mapped file, which saves an aligned copy, and multiplies them by the
// scale.
Bind bind_matrix(const Value* x, const Tensor& tensor, bool filters_first, const FilterAffine& affine) {
  const int64_t filters = std::ssize(affine.scale);
  const int64_t channels = tensor.size() / filters;
  const auto layout = kernels::PackedLayout::choose(filters, channels, 1);
  const Weights scale = weights_of(affine.scale, filters);
  const Weights shift = weights_of(affine.shift, filters);
  const auto packed = runtime::new_weights(layout.size());
  const kernels::WeightSource source{.data = tensor.raw().data(),
                                     .filter_stride = filters_first ? channels : 1,
                                     .channel_stride = filters_first ? 1 : filters,
                                     .scale = scale->data()};
  kernels::pack_weights(layout, source, packed->data());
  release_pages(tensor.raw());
  return [=](StageBuilder& stage) -> BindResult {
    stage.add({.kernel = runtime::MultiplyPacked{element_count(stage.shape(x)) / channels, layout},
               .reads = {stage.read(x), stage.constant(packed)},
               .writes = {stage.new_result()},
               .epilogue = {.shift = stage.constant(shift)}});
    return kBound;
  };
}

OrDecline<Lowering> lower_packed_gemm(const Operands& op, const Context& context) {
  const Node& node = op.node();
  const Gemm gemm = Gemm::read(op);
  const Tensor* weights = context.find_floats(node.input(1));
  if (!weights || weights->rank() != 2 || gemm.transpose_a) return not_applicable();
  FilterAffine affine(weights->dim(gemm.transpose_b ? 0 : 1));
  if (!affine.append({.scale = {gemm.alpha}})) return decline("'alpha' is not finite");
  if (const auto why = append_bias(affine, node, context, gemm.beta)) return *why;
  const Value* x = node.input(0);
  const int64_t known_rank = gemm.any_rank_a ? 1 : 2;
  Lowering lowering{.operands = {x},
                    .folded = affine.absorb_users(node.output(), known_rank, known_rank - 1, context)};
  lowering.bind = bind_matrix(x, *weights, gemm.transpose_b, affine);
  return lowering;
}

OrDecline<Lowering> lower_packed_matmul(const Operands& op, const Context& context) {
  const Node& node = op.node();
  const Tensor* weights = context.find_floats(node.input(1));
  if (!weights || weights->rank() != 2) return not_applicable();
  FilterAffine affine(weights->dim(1));
  const Value* x = node.input(0);
  // The rank of the result is unknown, but a constant that fits rank 1 broadcasts along the last axis at any
  // rank.
  Lowering lowering{.operands = {x}, .folded = affine.absorb_users(node.output(), 1, 0, context)};
  lowering.bind = bind_matrix(x, *weights, false, affine);
  return lowering;
}

constexpr Rule kPackedMatmulRules[] = {
    {"Gemm", lower_packed_gemm},
    {"MatMul", lower_packed_matmul},
};

}  // namespace

Family packed_matmul_family() { return {kPackedMatmulRules}; }

}  // namespace nnferry::engine
