#pragma once

// The constant scales and zero points of quantized values.

#include <optional>

#include "ir/node.h"
#include "ops/quant/quantization.h"

namespace nnferry::edits {

int64_t integer_attribute(const Node& node, std::string_view name, int64_t otherwise);

// The value if it is a constant, or a product of two constants, as quantizers write combined scales.
std::optional<Tensor> constant_factor(const Value* value);

// One number as a scalar, and a vector shaped to run along the first of the last `axes` axes.
Tensor along_axis(const Tensor& parameter, int64_t axes);

// The inputs at those positions as float32, shaped by `along_axis`. Nothing unless both are constant. An
// absent scale is 1, and an absent zero point 0.
std::optional<Scaling> scaling_from(const Value* scale, const Value* zero_point, int64_t axes);

// That of a QuantizeLinear or DequantizeLinear node, shaped to broadcast to its data.
std::optional<Scaling> scaling_of(const Node& node);

bool is_per_tensor(const Scaling& scaling);
bool is_same_scaling(const Scaling& a, const Scaling& b);
bool is_all(const Tensor& tensor, float number);
// Elementwise, where one of them broadcasts to the other.
Tensor times(const Tensor& a, const Tensor& b);

}  // namespace nnferry::edits
