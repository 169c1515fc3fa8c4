#include "engine/lowering/quant/quant_params.h"

#include "ops/core/scalar_formulas.h"
#include "runtime/steps/elementwise/formula.h"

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

runtime::Kernel conversion_kernel(kernels::Formula::Op op, kernels::QuantParams params, int64_t count) {
  using kernels::Formula;
  const bool quantizes = op == Formula::Op::kQuantize;
  const Formula::Type bytes = params.is_signed() ? Formula::Type::kInt8 : Formula::Type::kUint8;
  const Formula formula{{{kernels::View::dense(count), quantizes ? Formula::Type::kFloat : bytes}},
                        {{.op = op, .params = params}},
                        quantizes ? Formula::Output::kByte : Formula::Output::kFloat};
  return runtime::Evaluate{formula, count};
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
