// Gemm and MatMul whose second operand cannot be packed beforehand.

#include "engine/lowering/strided.h"
#include "engine/lowering/weights/matrix_weights.h"
#include "ops/math/matrix.h"

namespace nnferry::engine {
namespace {

runtime::MultiplyMatrices product_of(Strided a, Strided b) {
  if (a.shape.size() == 1) a = a.with_axis_at(0);
  if (b.shape.size() == 1) b = b.with_axis_at(1);
  const size_t batch_rank = std::max(a.shape.size(), b.shape.size()) - 2;
  runtime::BatchSizes batch(batch_rank, 1);
  for (const Ints& shape : {a.shape, b.shape}) {
    for (size_t back = 0; back + 2 < shape.size(); ++back) {
      int64_t& size = batch[batch_rank - 1 - back];
      size = std::max(size, shape[shape.size() - 3 - back]);
    }
  }
  const int64_t columns = b.shape.back();
  return {{a.shape.end()[-2], a.shape.back(), columns, columns},
          batch,
          a.matrices(batch_rank),
          b.matrices(batch_rank)};
}

// A batch of matrices that are contiguous and share their right operand is multiplied as one tall matrix.
void stack_rows(runtime::MultiplyMatrices& step) {
  while (!step.batch.empty() && step.b.batch_strides.back() == 0) {
    if (step.product.rows == 1) step.a.strides.row = step.a.batch_strides.back();
    if (step.batch.back() > 1 && step.a.batch_strides.back() != step.product.rows * step.a.strides.row)
      return;
    step.product.rows *= step.batch.back();
    for (auto* list : {&step.batch, &step.a.batch_strides, &step.b.batch_strides}) list->pop_back();
  }
}

OrDecline<Lowering> lower_strided_matmul(const Operands& op, const Context& context) {
  if (MatrixWeights::find(op.node().input(1), false, context)) return not_applicable();
  const Factor a = Factor::trace(op.node().input(0), context, false);
  const Factor b = Factor::trace(op.node().input(1), context, false);
  Lowering lowering;
  a.add_to(lowering);
  b.add_to(lowering);
  lowering.bind = [=](StageBuilder& stage) -> BindResult {
    runtime::MultiplyMatrices step = product_of(a.layout(stage), b.layout(stage));
    stack_rows(step);
    stage.add({step, {stage.read(a.source), stage.read(b.source), {}}, {stage.new_result()}});
    return kBound;
  };
  return lowering;
}

OrDecline<Lowering> lower_strided_gemm(const Operands& op, const Context& /*context*/) {
  const Gemm gemm = Gemm::read(op);
  const Value* a = op.node().input(0);
  const Value* b = op.node().input(1);
  const Value* c = op.node().input(2);
  Lowering lowering{{a, b}};
  if (c) lowering.operands.push_back(c);
  lowering.bind = [=](StageBuilder& stage) -> BindResult {
    if (stage.shape(a).size() != 2 || stage.shape(b).size() != 2)
      return decline("the factors have shapes {} and {}, and are not both matrices", stage.shape(a),
                     stage.shape(b));
    const auto matrix = [&](const Value* value, bool transposed) {
      return Strided::dense(stage.shape(value)).permuted(transposed ? Ints{1, 0} : Ints{0, 1});
    };
    runtime::MultiplyMatrices step = product_of(matrix(a, gemm.transpose_a), matrix(b, gemm.transpose_b));
    step.product.factor = static_cast<float>(gemm.alpha);
    const bool adds = c && gemm.beta != 0;
    if (adds) step.addend = Strided::dense(stage.shape(c)).matrices(0).strides;
    step.addend_factor = static_cast<float>(gemm.beta);
    stage.add(
        {step, {stage.read(a), stage.read(b), adds ? stage.read(c) : runtime::Slot{}}, {stage.new_result()}});
    return kBound;
  };
  return lowering;
}

constexpr Rule kStridedMatmulRules[] = {{"Gemm", lower_strided_gemm}, {"MatMul", lower_strided_matmul}};
constexpr Rule kStridedMatmulPatterns[] = {{"MatMul", lower_strided_matmul}};

}  // namespace

Family strided_matmul_family() { return {kStridedMatmulRules, kStridedMatmulPatterns}; }

}  // namespace nnferry::engine
