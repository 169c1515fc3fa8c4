#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "ir/model.h"

namespace nnferry {

// ONNX's text syntax, as onnx.parser reads it. Operators come back resolved.
Model parse_onnx_text(std::string_view text);
// A tensor in that syntax: "float[2,2] {1,2,3,4}".
Tensor parse_tensor_text(std::string_view text);

// Sparse constants are written dense. Anything else that the syntax cannot express is refused if it affects
// the computation.
std::string to_onnx_text(const Model& model);

// The kinds of detail that this model has and its text will not, such as "doc strings inside the graph".
std::vector<std::string> lost_in_text(const Model& model);

}  // namespace nnferry
