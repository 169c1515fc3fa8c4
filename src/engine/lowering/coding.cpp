#include "engine/lowering/coding.h"

#include "ops/core/scalar_formulas.h"
#include "ops/quant/quantization.h"

namespace nnferry::engine {
namespace {

float known_number(const StageBuilder& stage, const Value* value) {
  const Tensor* tensor = stage.known(value);
  require(tensor != nullptr, "a scale or zero point is set at run time");
  return single(*tensor).item<float>();
}

kernels::Coding coding_of(DType type) {
  require(is_integer(type) && bit_width(type) <= 16, "the codes are no short integers");
  const IntegerRange range(type);
  return {.lowest = static_cast<float>(range.lowest), .highest = static_cast<float>(range.highest)};
}

}  // namespace

kernels::Coding coding_of_bytes(DType type) {
  require(type == DType::kInt8 || type == DType::kUint8, "the codes are not bytes");
  return coding_of(type);
}

kernels::Coding wide_coding_at(const StageBuilder& stage, const Node& node, size_t position, DType type) {
  kernels::Coding coding = coding_of(type);
  coding.scale = known_number(stage, node.input(position));
  require(stage.dtype(node.input(position)) == DType::kFloat, "the scale is not float");
  if (node.input(position + 1)) coding.zero_point = known_number(stage, node.input(position + 1));
  return coding;
}

kernels::Coding coding_at(const StageBuilder& stage, const Node& node, size_t position, const Value* codes) {
  coding_of_bytes(stage.dtype(codes));
  return wide_coding_at(stage, node, position, stage.dtype(codes));
}

}  // namespace nnferry::engine
