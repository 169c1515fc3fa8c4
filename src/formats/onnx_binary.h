#pragma once

#include <string>

#include "base/bytes.h"
#include "ir/model.h"

namespace nnferry {

// Weights stay in `contents`. External data is looked for beside `path`. Operators come back resolved.
Model read_onnx(const Bytes& contents, const std::string& path);

// Writes the model, and its external data if it has any, whole or not at all.
void write_onnx(const Model& model, const std::string& path);

}  // namespace nnferry
