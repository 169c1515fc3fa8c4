#pragma once

// What single nodes and values can do in float16.

#include <span>
#include <vector>

#include "ir/model.h"
#include "ir/op_types.h"
#include "rewrite/stored_values.h"

namespace nnferry::lossy {

// A constant with more elements is a weight: it is worth a Cast, and is never stored twice.
inline constexpr int64_t kSmallConstant = 1024;

bool is_float32(const Value* value);  // a tensor; false for null
Values floats_among(std::span<Value* const> values);
Values floats_around(const Node& node);  // its inputs, then its outputs

// Whether the schema has the node in float16, and ONNX Runtime runs it so.
bool has_half_form(const Node& node);
// Whether that input or output of a node in half form is float16.
bool takes_half(const Node& node, size_t position);
bool gives_half(const Node& node, size_t position);
// Whether it reads float16 and float32 alike.
bool takes_either(const Node& node);

// The Transposes before a MatMul of unequal ranks, if they may move the first axis. ONNX Runtime's optimizer
// crashes on a Cast between the two, and adds one itself where they are float16.
std::vector<const Node*> fragile_transposes(const Node& node);

// Convolutions, matrix products and their like, which are what float16 is for.
bool is_layer(const Node& node);
// Whether it is a layer or reads a weight.
bool gains(const Node& node);

}  // namespace nnferry::lossy
