#pragma once

#include <optional>

#include "engine/bind/stage_builder.h"
#include "kernels/quant/quantize.h"

namespace nnferry::engine {

// Declines unless the type is int8 or uint8.
std::optional<Decline> check_byte_type(DType type);

// Of the standard or of com.microsoft. False for null.
bool is_quantize(const Node* node);
bool is_dequantize(const Node* node);

// The DequantizeLinear that gives the value, if it may be fused into the value's only user.
const Node* fusable_dequantize(const Value* value, const Context& context);
// The QuantizeLinear that is the value's only user, if it may be fused.
const Node* fusable_quantize(const Value* value, const Context& context);

// Whether a scale is safe to combine with others, and keeps the order of numbers.
inline bool is_ordinary_scale(float scale) { return scale > 1e-18F && scale < 1e18F; }

// The range of an integer type, with scale 1 and zero point 0.
kernels::QuantParams unit_params(DType type);

// Makes a Softmax or NormalizeRows step write bytes. False for any other step.
bool try_quantize_rows(runtime::Step& step, kernels::QuantParams params);

// Reads the scales and zero points of the nodes that are being bound. It remembers the first one that no
// kernel supports, so a lowering can read them all and then ask `declined` once.
class ParamsReader {
 public:
  explicit ParamsReader(const StageBuilder& stage) : stage_(stage) {}

  // For the int8 or uint8 tensor `quantized`: the node's scale at `position`, and the zero point after it.
  kernels::QuantParams at(const Node& node, size_t position, const Value* quantized);
  // The same for any integers of up to 16 bits.
  kernels::QuantParams wide_at(const Node& node, size_t position, const Value* quantized);

  const std::optional<Decline>& declined() const { return declined_; }

 private:
  float number(const Value* parameter);
  void refuse(Decline why);

  const StageBuilder& stage_;
  std::optional<Decline> declined_;
};

}  // namespace nnferry::engine
