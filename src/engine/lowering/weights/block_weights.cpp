// ONNX Runtime's products with weights that are quantized in blocks.

#include "engine/lowering/weights/packed_matrix.h"
#include "ops/quant/bit_fields.h"
#include "ops/quant/block_products.h"

namespace nnferry::engine {
namespace {

using kernels::StoredMatrix;
using kernels::WeightFormat;

constexpr int64_t kInt8AccuracyLevel = 4;

// Weights are read before inference has checked the node, so their sizes are checked here.
OrDecline<Tensor> constant_of_size(const Value* value, const Constants& constants, DType type, int64_t size) {
  const Datum* datum = constants.find(value);
  if (!datum || datum->kind() != Kind::kTensor) return not_constant(value);
  if (datum->dtype() != type) return unsupported_type(datum->dtype());
  if (datum->tensor().size() != size) return decline("{} does not have {} elements", value, size);
  return datum->tensor();
}

// Quantizers that reorder no channels still write the block of each.
bool keeps_the_order(const Value* indices, const Constants& constants, const MatMulNBits& op) {
  if (!indices) return true;
  const Datum* datum = constants.find(indices);
  if (!datum || datum->kind() != Kind::kTensor || datum->tensor().size() < op.k) return false;
  const Ints blocks = datum->tensor().ints();
  for (int64_t channel = 0; channel < op.k; ++channel) {
    if (blocks[channel] != channel / op.block_size) return false;
  }
  return true;
}

OrDecline<MatrixWeights> nbits_weights(const Node& node, const MatMulNBits& op, const Constants& constants) {
  using enum MatMulNBits::Input;
  const auto values =
      constant_of_size(node.input(kB), constants, DType::kUint8, checked_multiply(op.n, op.row_bytes()));
  if (!values) return values.why();
  const auto scales = constant_of_size(node.input(kScales), constants, DType::kFloat, op.n * op.blocks());
  if (!scales) return scales.why();
  if (!keeps_the_order(node.input(kBlockIndices), constants, op))
    return decline("'g_idx' reorders the channels");

  MatrixWeights weights{op.n, op.k, {}, {node.input(kB), node.input(kScales), node.input(kZeroPoints)}};
  weights.may_round_input = op.accuracy_level == kInt8AccuracyLevel;
  StoredMatrix stored{WeightFormat::kBlocks, op.n, op.k,
                      weights.hold(*values, op.blocks() * op.block_size, 1), op.block_size};
  stored.values.bits = op.bits;
  stored.scales = weights.hold(*scales, op.blocks(), 1);
  stored.common_zero_point = middle_of_range(op.bits);
  if (const Value* given = node.input(kZeroPoints)) {
    const bool are_floats = constants.fact_of(given).dtype == DType::kFloat;
    const int64_t row = are_floats ? op.blocks() : op.zero_point_row_bytes();
    const auto zero_points =
        constant_of_size(given, constants, are_floats ? DType::kFloat : DType::kUint8, op.n * row);
    if (!zero_points) return zero_points.why();
    stored.zero_points = weights.hold(*zero_points, are_floats ? row : row * 8 / op.bits, 1);
    if (!are_floats) stored.zero_points.bits = op.bits;
  }
  weights.stored = stored;
  return weights;
}

OrDecline<Lowering> lower_matmul_nbits(const Operands& op, const Context& context) {
  const Node& node = op.node();
  const OrDecline<MatrixWeights> weights = nbits_weights(node, MatMulNBits::read(op), context);
  if (!weights) return weights.why();
  FilterAffine affine(weights->filters);
  if (const Value* given = node.input(MatMulNBits::kBias)) {
    const auto bias = constant_of_size(given, context, DType::kFloat, weights->filters);
    if (!bias) return bias.why();
    affine.shift = bias->as<double>().copy();
  }
  return lower_product(node, *weights, affine, context);
}

OrDecline<Lowering> lower_matmul_bnb4(const Operands& op, const Context& context) {
  using enum MatMulBnb4::Input;
  const Node& node = op.node();
  const MatMulBnb4 product = MatMulBnb4::read(op);
  if (!product.transposes_weights || product.k % product.block_size != 0)
    return decline("its blocks do not lie within the weights of one output");
  const int64_t count = checked_multiply(product.n, product.k);
  const auto values = constant_of_size(node.input(kB), context, DType::kUint8, count / 2);
  if (!values) return values.why();
  const auto scales =
      constant_of_size(node.input(kAbsmax), context, DType::kFloat, count / product.block_size);
  if (!scales) return scales.why();

  MatrixWeights weights{product.n, product.k, {}, {node.input(kB), node.input(kAbsmax)}};
  StoredMatrix stored{WeightFormat::kCodebookBlocks, product.n, product.k,
                      weights.hold(*values, product.k, 1), product.block_size};
  stored.values.bits = 4;
  stored.values.high_bits_first = true;
  stored.scales = weights.hold(*scales, product.k / product.block_size, 1);
  stored.codebook = *product.table;
  weights.stored = stored;
  return lower_product(node, weights, FilterAffine(product.n), context);
}

constexpr Rule kBlockWeightsRules[] = {
    {"MatMulBnb4", lower_matmul_bnb4, kMicrosoftDomain},
    {"MatMulNBits", lower_matmul_nbits, kMicrosoftDomain},
};

}  // namespace

Family block_weights_family() { return {kBlockWeightsRules}; }

}  // namespace nnferry::engine
