#pragma once

#include <string>
#include <string_view>

#include "ir/model.h"

namespace nnferry {

// ONNX's text syntax, as onnx.parser reads it. Operators come back resolved.
Model parse_onnx_text(std::string_view text);
// A tensor in that syntax: "float[2,2] {1,2,3,4}".
Tensor parse_tensor_text(std::string_view text);

std::string to_onnx_text(const Model& model);

}  // namespace nnferry
