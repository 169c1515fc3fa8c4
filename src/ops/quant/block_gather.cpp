#include "ops/quant/block_gather.h"

#include <algorithm>

#include "base/budget.h"
#include "ops/core/contrib_ops.h"
#include "ops/quant/bit_fields.h"
#include "ops/quant/quantization.h"
#include "ops/tensor/movement.h"
#include "ops/traits/axes.h"

namespace nnferry {
namespace {

// One element for each value in the last axis.
Tensor with_fields_unpacked(const Tensor& packed, int64_t bits) {
  if (packed.dtype() != DType::kUint8 || bits == 8) return packed;
  Ints shape = packed.shape();
  shape.back() *= 8 / bits;
  const Elements<uint8_t> bytes = packed.as<uint8_t>();
  std::vector<uint8_t> fields(affordable<uint8_t>(element_count(shape)));
  for (int64_t i = 0; i < std::ssize(fields); ++i) fields[i] = bit_field(bytes.data(), i, bits);
  return Tensor::of(std::move(shape), std::move(fields));
}

// Every index must be in range.
Tensor dequantized_slices(const GatherBlockQuantized& op, const Eval& c, const Ints& indices) {
  const Tensor& data = c.input(GatherBlockQuantized::kData);
  const Tensor values = with_fields_unpacked(take_along(data, op.gather_axis, indices), op.bits);
  const auto blocks_of = [&](Ints positions) {
    for (int64_t& position : positions) position = op.block_size == 0 ? 0 : position / op.block_size;
    return positions;
  };
  const auto spread = [&](const Tensor& parameter) {
    if (op.gather_axis == op.quantize_axis) return take_along(parameter, op.gather_axis, blocks_of(indices));
    const bool is_shared = parameter.dim(op.gather_axis) == 1;
    const Tensor picked = is_shared ? parameter : take_along(parameter, op.gather_axis, indices);
    return take_along(with_fields_unpacked(picked, op.bits), op.quantize_axis,
                      blocks_of(iota(values.dim(op.quantize_axis))));
  };
  const Tensor zero_points =
      c.has_input(GatherBlockQuantized::kZeroPoints)
          ? spread(c.input(GatherBlockQuantized::kZeroPoints))
          : Tensor::scalar<int32_t>(data.dtype() == DType::kUint8 ? middle_of_range(op.bits) : 0);
  return dequantize(values, {spread(c.input(GatherBlockQuantized::kScales)), zero_points});
}

AxisMap block_gather_axes(const AxisQuery& query) {
  if (query.position != GatherBlockQuantized::kIndices) combines_elements();
  return {{{query.position, {query.axis}}},
          {stated_axis(query.op, query.op.integer("gather_axis")) + query.axis}};
}

constexpr Operator kBlockGatherOperators[] = {
    define<GatherBlockQuantized::read>("GatherBlockQuantized", kMicrosoft, OpClass::kQuantized,
                                       block_gather_axes),
};

}  // namespace

GatherBlockQuantized GatherBlockQuantized::read(const Operands& op) {
  const DType type = op.dtype(kData);
  if (type == DType::kUnknown) throw NotKnown{};
  const int64_t rank = op.rank(kData);
  const GatherBlockQuantized gather = {
      .gather_axis = normalize_axis(op.integer("gather_axis"), rank),
      .quantize_axis = normalize_axis(op.integer("quantize_axis"), rank),
      .block_size = is_float(type) && op.integer("block_size") == 0 ? 0 : read_block_size(op),
      .bits = type == DType::kUint8 ? read_field_bits(op, "bits") : bit_width(type),
  };
  require(type != DType::kUint8 || (gather.gather_axis == 0 && gather.quantize_axis == rank - 1 && rank > 1),
          "uint8 data must be gathered along its first axis, and quantized along its last");
  require(!is_float(type) || !op.has_input(kZeroPoints), "{} data has no zero points", name_of(type));
  return gather;
}

void GatherBlockQuantized::infer(Infer& c) const {
  const int64_t per_byte = c.dtype(kData) == DType::kUint8 ? 8 / bits : 1;
  Shape table = c.shape(kData);
  table.back() = table.back() * per_byte;
  c.set_shape(0, concatenate(concatenate(part_of(table, 0, gather_axis), c.shape(kIndices)),
                             part_of(table, gather_axis + 1, c.rank(kData))));

  Shape blocks = table;
  blocks[quantize_axis] = block_size == 0 ? Dim(1) : ceil_div(table[quantize_axis], block_size);
  const Shape& scales = c.shape(kScales, c.rank(kData));
  for (int64_t axis = 0; axis < std::ssize(blocks); ++axis) {
    const bool may_be_shared =
        is_float(c.dtype(kData)) && axis != quantize_axis && equal(scales[axis], 1) != Truth::kNo;
    if (!may_be_shared)
      unify(scales[axis], blocks[axis], "the sizes of 'scales' and of the blocks of 'data'");
  }
  blocks.back() = ceil_div(blocks.back(), per_byte);
  if (c.has_input(kZeroPoints))
    unify(c.shape(kZeroPoints), blocks, "the shapes of 'zero_points' and of the blocks of 'data'");
}

void GatherBlockQuantized::eval(Eval& c) const {
  const Ints shape = c.output_shape(0);
  if (c.input(kData).size() == 0 || element_count(shape) == 0)
    return c.set(0, Tensor::zeros(c.output_dtype(0), shape));
  const int64_t size = c.input(kData).dim(gather_axis);
  const auto is_inside = [&](int64_t index) { return index >= -size && index < size; };
  const Ints given = c.input(kIndices).ints();
  Ints indices = given;
  for (int64_t& index : indices) index = is_inside(index) ? (index + size) % size : 0;

  const Tensor slices = dequantized_slices(*this, c, indices);
  std::vector<float> values = slices.as<float>().copy();
  const int64_t run = element_count(slices.shape(), gather_axis + 1, slices.rank());
  for (int64_t slice = 0; slice * run < std::ssize(values); ++slice) {
    if (!is_inside(given[slice % std::ssize(given)])) std::fill_n(values.begin() + slice * run, run, 0.0F);
  }
  c.set(0, std::move(values));
}

Operators block_gather_operators() { return kBlockGatherOperators; }

}  // namespace nnferry
