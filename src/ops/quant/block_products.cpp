#include "ops/quant/block_products.h"

#include "ops/core/contrib_ops.h"
#include "ops/math/matrix.h"
#include "ops/nn/bias.h"
#include "ops/quant/bit_fields.h"
#include "ops/quant/weight_rows.h"
#include "ops/traits/axes.h"
#include "ops/traits/cost.h"

namespace nnferry {
namespace {

int64_t read_matrix_size(const Operands& op, std::string_view name) {
  const int64_t size = op.integer(name);
  require(size > 0, "'{}' is {}; it must be positive", name, size);
  return size;
}

void check_nbits_weights(const MatMulNBits& op, const Operands& c) {
  using enum MatMulNBits::Input;
  if (!c.input(kB).shape || equal(product(c.shape(kB)), 0) != Truth::kNo) return;
  require_element_count(c, kB, checked_multiply(op.n, op.row_bytes()));
  require_element_count(c, kScales, op.n * op.blocks());
  if (c.has_input(kZeroPoints) && c.dtype(kZeroPoints) != DType::kUnknown)
    require_element_count(c, kZeroPoints,
                          op.n * (is_float(c.dtype(kZeroPoints)) ? op.blocks() : op.zero_point_row_bytes()));
  if (c.has_input(kBlockIndices) && equal(product(c.shape(kBlockIndices)), op.k) == Truth::kNo)
    require_element_count(c, kBlockIndices, checked_multiply(op.blocks(), op.block_size));
}

Ints blocks_of_columns(const MatMulNBits& op, const Eval& c) {
  if (!c.has_input(MatMulNBits::kBlockIndices)) {
    Ints blocks = iota(op.k);
    for (int64_t& block : blocks) block /= op.block_size;
    return blocks;
  }
  Ints blocks = c.input(MatMulNBits::kBlockIndices).ints();
  blocks.resize(op.k);
  for (const int64_t block : blocks)
    require(block >= 0 && block < op.blocks(), "'g_idx' holds {}, outside [0, {}]", block, op.blocks() - 1);
  return blocks;
}

// One for each scale.
std::vector<float> block_zero_points(const MatMulNBits& op, const Eval& c) {
  const int64_t blocks = op.blocks();
  std::vector<float> zero_points(op.n * blocks, static_cast<float>(middle_of_range(op.bits)));
  if (!c.has_input(MatMulNBits::kZeroPoints)) return zero_points;
  const Tensor& given = c.input(MatMulNBits::kZeroPoints);
  if (is_float(given.dtype())) return given.as<float>().copy();
  const Elements<uint8_t> packed = given.as<uint8_t>();
  for (int64_t row = 0; row < op.n; ++row) {
    const uint8_t* fields = packed.data() + row * op.zero_point_row_bytes();
    for (int64_t block = 0; block < blocks; ++block)
      zero_points[row * blocks + block] = static_cast<float>(bit_field(fields, block, op.bits));
  }
  return zero_points;
}

Tensor nbits_product(const MatMulNBits& op, const Eval& c) {
  const Elements<uint8_t> packed = c.input(MatMulNBits::kB).as<uint8_t>();
  const Elements<float> scales = c.input(MatMulNBits::kScales).as<float>();
  const std::vector<float> zero_points = block_zero_points(op, c);
  const Ints blocks = blocks_of_columns(op, c);
  return product_with_rows(c.input(MatMulNBits::kA), op.n, [&](int64_t row, float* weights) {
    const uint8_t* fields = packed.data() + row * op.row_bytes();
    const int64_t first_block = row * op.blocks();
    for (int64_t column = 0; column < op.k; ++column) {
      const int64_t block = first_block + blocks[column];
      weights[column] =
          (static_cast<float>(bit_field(fields, column, op.bits)) - zero_points[block]) * scales[block];
    }
  });
}

constexpr Operator kBlockProductsOperators[] = {
    define<MatMulNBits::read>("MatMulNBits", kMicrosoft, OpClass::kQuantized, mixes_last_axis, matmul_cost),
    define<MatMulBnb4::read>("MatMulBnb4", kMicrosoft, OpClass::kQuantized, mixes_last_axis, matmul_cost),
};

}  // namespace

MatMulNBits MatMulNBits::read(const Operands& op) {
  if (op.flag("weight_prepacked"))
    unsupported("the weights are packed for ONNX Runtime's CUDA kernels; quantize the model for a CPU");
  return {read_matrix_size(op, "K"), read_matrix_size(op, "N"), read_field_bits(op, "bits"),
          read_block_size(op), op.integer("accuracy_level")};
}

void MatMulNBits::infer(Infer& c) const {
  check_nbits_weights(*this, c);
  c.set_shape(0, matrix_product_shape(c.shape(kA), {k, n}));
  if (c.has_input(kBias)) unify(c.shape_or_unknown(kBias, 1)[0], n, "the size of 'bias' and 'N'");
}

void MatMulNBits::eval(Eval& c) const {
  const Tensor y = c.input(kB).size() == 0 ? Tensor::zeros(DType::kFloat, c.output_shape(0))
                                           : nbits_product(*this, c).reshaped(c.output_shape(0));
  c.set(0, with_optional_bias(y, c, kBias));
}

MatMulBnb4 MatMulBnb4::read(const Operands& op) {
  const int64_t type = op.integer("quant_type");
  require(type == 0 || type == 1, "'quant_type' is {}; it must be 0 for FP4 or 1 for NF4", type);
  return {read_matrix_size(op, "K"), read_matrix_size(op, "N"), read_block_size(op),
          type == 0 ? &kFp4Table : &kNf4Table, op.flag("transB")};
}

void MatMulBnb4::infer(Infer& c) const {
  require_element_count(c, kB, ceil_div(checked_multiply(n, k), 2));
  require_element_count(c, kAbsmax, ceil_div(n * k, block_size));
  c.set_shape(0, matrix_product_shape(c.shape(kA), transposes_weights ? Shape{k, n} : Shape{n, k}));
}

void MatMulBnb4::eval(Eval& c) const {
  const Elements<uint8_t> packed = c.input(kB).as<uint8_t>();
  const Elements<float> absmax = c.input(kAbsmax).as<float>();
  const int block_bits = std::countr_zero(static_cast<uint64_t>(block_size));
  const RowDequantizer dequantize_row = [&](int64_t row, float* weights) {
    for (int64_t column = 0; column < k; ++column) {
      const int64_t index = row * k + column;
      weights[column] = (*table)[bit_field(packed.data(), index ^ 1, 4)] * absmax[index >> block_bits];
    }
  };
  const Tensor y =
      transposes_weights
          ? product_with_rows(c.input(kA), n, dequantize_row)
          : matrix_product(c.input(kA), Tensor::of({n, k}, dequantized_rows(dequantize_row, 0, n, k)));
  c.set(0, y.reshaped(c.output_shape(0)));
}

Operators block_products_operators() { return kBlockProductsOperators; }

}  // namespace nnferry
