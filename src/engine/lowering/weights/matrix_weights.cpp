#include "engine/lowering/weights/matrix_weights.h"

#include <algorithm>

namespace nnferry::engine {
namespace {

using kernels::StoredMatrix;
using kernels::WeightFormat;

// Compact weights are padded to whole panels, which would waste more than it saves on a narrower matrix.
constexpr int64_t kLeastCompactFilters = 16;

struct MatrixShape {
  Ints shape;
  bool filters_first;

  int64_t filters() const { return shape[filters_first ? 0 : 1]; }
  int64_t channels() const { return shape[filters_first ? 1 : 0]; }
  int64_t filter_stride() const { return filters_first ? shape[1] : 1; }
  int64_t channel_stride() const { return filters_first ? 1 : shape[1]; }
};

const Tensor* find_tensor(const Value* value, const Constants& constants) {
  const Datum* datum = constants.find(value);
  return datum && datum->kind() == Kind::kTensor ? &datum->tensor() : nullptr;
}

std::optional<MatrixWeights> widened_matrix(const Node& cast, const MatrixShape& matrix,
                                            const Constants& constants) {
  const DType type = constants.fact_of(cast.input(0)).dtype;
  if (!is_half_width(type)) return std::nullopt;
  MatrixWeights weights{matrix.filters(), matrix.channels(), {}, {cast.input(0)}};
  weights.stored = StoredMatrix{
      type == DType::kFloat16 ? WeightFormat::kFloat16 : WeightFormat::kBfloat16, weights.filters,
      weights.channels,
      weights.hold(*find_tensor(cast.input(0), constants), matrix.filter_stride(), matrix.channel_stride())};
  return weights;
}

// For scales of the whole matrix, of each filter, or of blocks of a filter's channels.
std::optional<MatrixWeights> dequantized_matrix(const Node& node, const MatrixShape& matrix,
                                                const Constants& constants) {
  const Tensor* values = find_tensor(node.input(0), constants);
  const Tensor* scales = find_tensor(node.input(1), constants);
  const Tensor* zero_points = find_tensor(node.input(2), constants);
  if (!values || !scales || scales->dtype() != DType::kFloat || (node.input(2) && !zero_points))
    return std::nullopt;
  const int64_t bits = bit_width(values->dtype());
  if (!is_integer(values->dtype()) || bits > 8) return std::nullopt;
  if (zero_points && zero_points->dtype() != values->dtype()) return std::nullopt;

  int64_t block_size = matrix.channels();
  int64_t filter_stride = 0;
  int64_t block_stride = 0;
  if (scales->size() != 1) {
    const NodeOperands op = constants.operands_of(node);
    const bool along_filters = (normalize_axis(op.integer("axis", 1), 2) == 0) == matrix.filters_first;
    const int64_t stated_size = op.integer("block_size", 0);
    if (along_filters != (stated_size == 0)) return std::nullopt;
    filter_stride = 1;
    if (stated_size > 0) {
      const MatrixShape blocks{scales->shape(), matrix.filters_first};
      block_size = stated_size;
      filter_stride = blocks.filter_stride();
      block_stride = blocks.channel_stride();
    }
  }
  if (!is_packable_block(block_size, matrix.channels(), bits)) return std::nullopt;

  MatrixWeights weights{
      matrix.filters(), matrix.channels(), {}, {node.inputs().begin(), node.inputs().end()}};
  StoredMatrix stored{WeightFormat::kBlocks, weights.filters, weights.channels,
                      weights.hold(*values, matrix.filter_stride(), matrix.channel_stride()), block_size};
  stored.scales = weights.hold(*scales, filter_stride, block_stride);
  if (zero_points) stored.zero_points = weights.hold(*zero_points, filter_stride, block_stride);
  stored.common_zero_point = stored.values.is_signed ? 1U << (bits - 1) : 0;
  weights.stored = stored;
  return weights;
}

bool swaps_two_axes(const Node& node) {
  const Attribute* order = node.attribute("perm");
  return node.is("Transpose") && (!order || order->ints == Ints{1, 0});
}

}  // namespace

std::optional<MatrixWeights> MatrixWeights::find(const Value* matrix, bool filters_first,
                                                 const Constants& constants) {
  const Fact fact = constants.fact_of(matrix);
  const std::optional<Ints> sizes = fact.sizes();
  if (fact.kind != Kind::kTensor || fact.dtype != DType::kFloat || !sizes || sizes->size() != 2 ||
      element_count(*sizes) == 0)
    return std::nullopt;
  const MatrixShape shape{*sizes, filters_first};
  if (constants.find_deferred(matrix)) {
    const Node& node = *matrix->producer();
    if (swaps_two_axes(node)) return find(node.input(0), !filters_first, constants);
    std::optional<MatrixWeights> compact;
    if (shape.filters() >= kLeastCompactFilters && node.is("Cast"))
      compact = widened_matrix(node, shape, constants);
    if (shape.filters() >= kLeastCompactFilters && node.is("DequantizeLinear"))
      compact = dequantized_matrix(node, shape, constants);
    if (compact) return compact;
  }
  const Tensor& floats = *constants.find_floats(matrix);
  const kernels::WeightSource source{floats.raw().data(), shape.filter_stride(), shape.channel_stride()};
  return MatrixWeights{shape.filters(), shape.channels(), source, {matrix}, {floats}};
}

kernels::StoredArray MatrixWeights::hold(const Tensor& tensor, int64_t filter_stride,
                                         int64_t channel_stride) {
  tensors.push_back(tensor);
  const DType type = tensor.dtype();
  return {reinterpret_cast<const uint8_t*>(tensor.raw().data()), bit_width(type), filter_stride,
          channel_stride, type == DType::kInt8 || type == DType::kInt4 || type == DType::kInt2};
}

bool is_dequantized(const Value& weights) {
  const Node* source = weights.producer();
  return source && source->op_type == "DequantizeLinear";
}

bool is_packable_block(int64_t block_size, int64_t channels, int64_t bits) {
  return block_size >= channels || block_size % (32 / bits) == 0;
}

}  // namespace nnferry::engine
