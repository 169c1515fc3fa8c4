#pragma once

// Which nodes, inputs and outputs can be float16.

#include <span>
#include <vector>

#include "ir/model.h"
#include "ir/op_types.h"
#include "rewrite/stored_values.h"
#include "target/profile.h"

namespace nnferry::lossy {

// A constant with more elements counts as a weight: it is worth a Cast, and is never stored in both types.
inline constexpr int64_t kSmallConstant = 1024;

bool is_float32(const Value* value);  // a tensor; false for null
Values floats_among(std::span<Value* const> values);
Values floats_around(const Node& node);  // its inputs, then its outputs

// Whether the schema has the node in float16, and the result would be of use.
bool can_run_in_float16(const Node& node);
// For a node that can: whether it would then be legal.
bool is_legal_in_float16(const target::Profile& profile, const Node& node);
// Whether that input or output is float16 once the node is converted.
bool takes_half(const Node& node, size_t position);
bool gives_half(const Node& node, size_t position);
// Whether it reads float16 and float32 alike.
bool takes_both_precisions(const Node& node);

// The Transposes before a MatMul of unequal ranks, if they may move the first axis. ONNX Runtime's optimizer
// crashes on a Cast between the two, and adds one itself where they are float16.
std::vector<const Node*> transposes_that_crash_ort(const Node& node);

// Convolutions, matrix products and other operators with dense products, which benefit most from float16.
bool is_layer(const Node& node);
// Whether it is a layer or reads a weight.
bool benefits_from_float16(const Node& node);

}  // namespace nnferry::lossy
