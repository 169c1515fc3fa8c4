// Gemm and MatMul with constant weights, which are packed once.

#include "engine/lowering/bias.h"
#include "engine/lowering/weights/packed_matrix.h"
#include "ops/math/matrix.h"

namespace nnferry::engine {
namespace {

OrDecline<Lowering> lower_packed_gemm(const Operands& op, const Context& context) {
  const Node& node = op.node();
  const Gemm gemm = Gemm::read(op);
  if (gemm.transpose_a) return not_applicable();
  const auto weights = MatrixWeights::find(node.input(1), gemm.transpose_b, context);
  if (!weights) return not_applicable();
  FilterAffine affine(weights->filters);
  if (!affine.append({.scale = {gemm.alpha}})) return decline("'alpha' is not finite");
  if (const auto why = append_bias(affine, node, context, gemm.beta)) return *why;
  const Value* x = node.input(0);
  const int64_t known_rank = gemm.any_rank_a ? 1 : 2;
  Lowering lowering{.operands = {x},
                    .folded = affine.absorb_users(node.output(), known_rank, known_rank - 1, context)};
  lowering.bind = PackedMatrix(*weights, affine, context).times(x);
  return lowering;
}

OrDecline<Lowering> lower_packed_matmul(const Operands& op, const Context& context) {
  const auto weights = MatrixWeights::find(op.node().input(1), false, context);
  if (!weights) return not_applicable();
  return lower_product(op.node(), *weights, FilterAffine(weights->filters), context);
}

constexpr Rule kPackedMatmulRules[] = {
    {"Gemm", lower_packed_gemm},
    {"MatMul", lower_packed_matmul},
};

}  // namespace

Family packed_matmul_family() { return {kPackedMatmulRules}; }

}  // namespace nnferry::engine
