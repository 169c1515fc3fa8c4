#include "engine/lowering/quant/quant_params.h"

#include "ops/core/scalar_formulas.h"
#include "ops/quant/quantization.h"

namespace nnferry::engine {
namespace {

float known_number(const StageBuilder& stage, const Value* value) {
  const Tensor* tensor = stage.known(value);
  require(tensor != nullptr, "a scale or zero point is set at run time");
  return single(*tensor).item<float>();
}

kernels::QuantParams params_of(DType type) {
  require(is_integer(type) && bit_width(type) <= 16, "the codes are no short integers");
  const IntegerRange range(type);
  return {.lowest = static_cast<float>(range.lowest), .highest = static_cast<float>(range.highest)};
}

}  // namespace

kernels::QuantParams params_of_bytes(DType type) {
  require(type == DType::kInt8 || type == DType::kUint8, "the codes are not bytes");
  return params_of(type);
}

kernels::QuantParams wide_params_at(const StageBuilder& stage, const Node& node, size_t position,
                                    DType type) {
  kernels::QuantParams params = params_of(type);
  params.scale = known_number(stage, node.input(position));
  require(stage.dtype(node.input(position)) == DType::kFloat, "the scale is not float");
  if (node.input(position + 1)) params.zero_point = known_number(stage, node.input(position + 1));
  return params;
}

kernels::QuantParams params_at(const StageBuilder& stage, const Node& node, size_t position,
                               const Value* quantized) {
  params_of_bytes(stage.dtype(quantized));
  return wide_params_at(stage, node, position, stage.dtype(quantized));
}

}  // namespace nnferry::engine
