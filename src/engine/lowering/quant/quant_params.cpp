#include "engine/lowering/quant/quant_params.h"

#include <algorithm>

#include "ops/core/scalar_formulas.h"
#include "runtime/steps/rowwise/rowwise.h"

namespace nnferry::engine {

std::optional<Decline> check_byte_type(DType type) {
  if (type == DType::kInt8 || type == DType::kUint8) return std::nullopt;
  return unsupported_type(type);
}

bool is_quantize(const Node* node) { return node && node->schema && node->op_type == "QuantizeLinear"; }
bool is_dequantize(const Node* node) { return node && node->schema && node->op_type == "DequantizeLinear"; }

const Node* fusable_dequantize(const Value* value, const Context& context) {
  const Node* node = value ? value->producer() : nullptr;
  const bool fits = is_dequantize(node) && context.is_unclaimed(node) && sole_data_user(*value) &&
                    !context.known_when_binding(value);
  return fits && context.operands_of(*node).integer("block_size", 0) == 0 ? node : nullptr;
}

const Node* fusable_quantize(const Value* value, const Context& context) {
  const Node* node = context.unclaimed_user(value);
  if (!is_quantize(node) || node->input(0) != value) return nullptr;
  return context.operands_of(*node).integer("precision", 0) == 0 ? node : nullptr;
}

bool try_quantize_rows(runtime::Step& step, kernels::QuantParams params) {
  auto* softmax = step.kernel.as<runtime::Softmax>();
  auto* norm = step.kernel.as<runtime::NormalizeRows>();
  if (!softmax && !norm) return false;
  (softmax ? softmax->quantized : norm->quantized) = params;
  const int64_t columns = softmax ? softmax->columns : norm->normalization.columns;
  const int64_t rows = std::min(softmax ? softmax->rows : norm->rows, runtime::kRowsToQuantize);
  step.task_scratch = rows * columns * int64_t{sizeof(float)};
  return true;
}

kernels::QuantParams unit_params(DType type) {
  const IntegerRange range(type);
  return {.lowest = static_cast<float>(range.lowest), .highest = static_cast<float>(range.highest)};
}

kernels::QuantParams ParamsReader::at(const Node& node, size_t position, const Value* quantized) {
  if (const auto why = check_byte_type(stage_.dtype(quantized))) refuse(*why);
  return wide_at(node, position, quantized);
}

kernels::QuantParams ParamsReader::wide_at(const Node& node, size_t position, const Value* quantized) {
  const DType type = stage_.dtype(quantized);
  if (!is_integer(type) || bit_width(type) > 16) {
    refuse(unsupported_type(type));
    return {};
  }
  const Value* scale = node.input(position);
  const Value* zero_point = node.input(position + 1);
  kernels::QuantParams params = unit_params(type);
  params.scale = number(scale);
  if (zero_point) params.zero_point = number(zero_point);
  if (scale && stage_.dtype(scale) != DType::kFloat)
    refuse(decline("a {} scale is not supported", stage_.dtype(scale)));
  return params;
}

float ParamsReader::number(const Value* parameter) {
  const Tensor* tensor = stage_.known(parameter);
  if (tensor && tensor->size() == 1) return tensor->item<float>();
  refuse(tensor ? decline("only per-tensor quantization is supported, but {} has shape {}", parameter,
                          tensor->shape())
                : not_constant(parameter));
  return 0;
}

void ParamsReader::refuse(Decline why) {
  if (!declined_) declined_ = std::move(why);
}

}  // namespace nnferry::engine
