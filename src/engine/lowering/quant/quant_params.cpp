#include "engine/lowering/quant/quant_params.h"

#include "ops/core/scalar_formulas.h"

namespace nnferry::engine {

std::optional<Decline> check_byte_type(DType type) {
  if (type == DType::kInt8 || type == DType::kUint8) return std::nullopt;
  return unsupported_type(type);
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
