// Gather from a table that a node would first transpose or dequantize. The rows are read where the model has
// them, so only those in use take memory.

#include "engine/bind/stage_builder.h"
#include "engine/lowering/weights/matrix_weights.h"
#include "ops/quant/bit_fields.h"
#include "ops/quant/block_gather.h"
#include "runtime/steps/gemm/compact.h"
#include "runtime/steps/movement/layout.h"
#include "runtime/steps/movement/rows.h"

namespace nnferry::engine {
namespace {

// A table that is tied to a model's last product is stored with a column for each index.
void gather_columns(StageBuilder& stage, const MatrixWeights& table, const Value* indices) {
  const int64_t count = element_count(stage.shape(indices));
  const runtime::Slot columns = count == 1 ? stage.new_result() : stage.scratch(count * table.channels);
  stage.add({runtime::GatherRows{table.channels, table.filters, sizeof(float), count,
                                 stage.dtype(indices) == DType::kInt64},
             {stage.constant(stored_bytes_of(table.tensors.front())), stage.read(indices)},
             {columns}});
  if (count > 1)
    stage.add({runtime::Transpose{1, table.channels, count, sizeof(float)}, {columns}, {stage.new_result()}});
}

void gather_blocks(StageBuilder& stage, const MatrixWeights& table, const Value* indices,
                   bool allows_any_index) {
  runtime::GatherBlocks kernel{std::get<kernels::StoredMatrix>(table.stored),
                               element_count(stage.shape(indices)), stage.dtype(indices) == DType::kInt64,
                               allows_any_index};
  kernel.table.values.data = kernel.table.scales.data = kernel.table.zero_points.data = nullptr;
  std::vector<runtime::Slot> reads = {stage.read(indices)};
  for (const Tensor& tensor : table.tensors) reads.push_back(stage.constant(stored_bytes_of(tensor)));
  reads.resize(runtime::GatherBlocks::kReads);
  stage.add({kernel, reads, {stage.new_result()}});
}

MatrixWeights block_table(const StageBuilder& stage, const Node& node, const GatherBlockQuantized& gather) {
  using enum GatherBlockQuantized::Input;
  const Tensor& values = *stage.known(node.input(kData));
  const int64_t per_element = bit_width(values.dtype()) / gather.bits;
  MatrixWeights table{values.dim(0), values.dim(1) * per_element};
  const auto hold_fields = [&](const Tensor& tensor) {
    kernels::StoredArray fields = table.hold(tensor, tensor.dim(1) * per_element, 1);
    fields.bits = gather.bits;
    return fields;
  };
  kernels::StoredMatrix matrix{kernels::WeightFormat::kBlocks, table.filters, table.channels,
                               hold_fields(values), gather.block_size};
  const Tensor& scales = *stage.known(node.input(kScales));
  matrix.scales = table.hold(scales, scales.dim(1), 1);
  if (node.input(kZeroPoints)) matrix.zero_points = hold_fields(*stage.known(node.input(kZeroPoints)));
  const bool is_centered = values.dtype() == DType::kUint8 || matrix.values.is_signed;
  matrix.common_zero_point = is_centered ? middle_of_range(gather.bits) : 0;
  table.stored = matrix;
  return table;
}

OrDecline<Lowering> lower_stored_gather(const Operands& op, const Context& context) {
  const Value* indices = op.node().input(1);
  if (!context.find_deferred(op.node().input(0)) || op.integer("axis") != 0) return not_applicable();
  const auto table = MatrixWeights::find(op.node().input(0), true, context);
  if (!table) return not_applicable();
  const auto* floats = std::get_if<kernels::WeightSource>(&table->stored);
  if (floats ? floats->filter_stride != 1 : !std::get<kernels::StoredMatrix>(table->stored).has_blocks())
    return not_applicable();
  const auto bind = [=, is_transposed = floats != nullptr](StageBuilder& stage) -> BindResult {
    if (stage.dtype(indices) != DType::kInt64 && stage.dtype(indices) != DType::kInt32)
      return unsupported_type(stage.dtype(indices));
    is_transposed ? gather_columns(stage, *table, indices) : gather_blocks(stage, *table, indices, false);
    return kBound;
  };
  return Lowering{.operands = {indices}, .bind = bind, .any_type = true};
}

// ONNX Runtime's operator for the same.
OrDecline<Lowering> lower_block_gather(const Operands& op, const Context& context) {
  using enum GatherBlockQuantized::Input;
  const Node* node = &op.node();
  for (const Value* input : {node->input(kData), node->input(kScales), node->input(kZeroPoints)}) {
    if (input && !context.contains(input)) return not_constant(input);
  }
  const GatherBlockQuantized gather = GatherBlockQuantized::read(op);
  if (op.rank(kData) != 2 || gather.gather_axis != 0 || gather.quantize_axis != 1)
    return decline("only the rows of a matrix are gathered");
  if (!is_integer(op.dtype(kData))) return unsupported_type(op.dtype(kData));
  const Value* indices = node->input(kIndices);
  const auto bind = [=](StageBuilder& stage) -> BindResult {
    if (stage.dtype(stage.result()) != DType::kFloat) return unsupported_type(stage.dtype(stage.result()));
    if (element_count(stage.shape(node->input(kData))) == 0)
      return decline("{} is empty", node->input(kData));
    gather_blocks(stage, block_table(stage, *node, gather), indices, true);
    return kBound;
  };
  return Lowering{.operands = {indices}, .bind = bind, .any_type = true};
}

constexpr Rule kStoredTablesRules[] = {
    {"Gather", lower_stored_gather},
    {"GatherBlockQuantized", lower_block_gather, kMicrosoftDomain},
};

}  // namespace

Family stored_tables_family() { return {kStoredTablesRules}; }

}  // namespace nnferry::engine
