#pragma once

#include "engine/bind/stage_builder.h"
#include "kernels/quant/codes.h"

// For the tuners of quantized operators. What no kernel takes is an Error, which declines.
namespace nnferry::engine {

// With scale 1 and zero point 0.
kernels::Coding coding_of_bytes(DType type);

// The coding of one-byte `codes`, from the node's single known scale at `position` and the zero point after
// it.
kernels::Coding coding_at(const StageBuilder& stage, const Node& node, size_t position, const Value* codes);
// The same for any integers of up to 16 bits.
kernels::Coding wide_coding_at(const StageBuilder& stage, const Node& node, size_t position, DType type);

}  // namespace nnferry::engine
