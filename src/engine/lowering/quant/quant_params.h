#pragma once

#include "engine/bind/stage_builder.h"
#include "kernels/quant/quantize.h"

// For the rules of quantized operators. What no kernel takes is an Error, which declines.
namespace nnferry::engine {

// With scale 1 and zero point 0.
kernels::QuantParams params_of_bytes(DType type);

// The params of one-byte `quantized values`, from the node's single known scale at `position` and the zero
// point after it.
kernels::QuantParams params_at(const StageBuilder& stage, const Node& node, size_t position,
                               const Value* quantized);
// The same for any integers of up to 16 bits.
kernels::QuantParams wide_params_at(const StageBuilder& stage, const Node& node, size_t position, DType type);

}  // namespace nnferry::engine
