#pragma once

#include <functional>
#include <optional>
#include <string>

#include "base/bytes.h"
#include "ir/model.h"

namespace nnferry {

// Weights stay in `contents`. External data is looked for beside `path`, and refused if that is empty.
// Operators come back resolved.
Model read_onnx(const Bytes& contents, const std::string& path);

// Gets the model as read back from the new files, before they replace anything. Returning false discards
// them.
using Acceptance = std::function<bool(Model& saved)>;

// Writes the model, and its external data if it has any, whole or not at all. `input_path` is the file that
// the model was read from, if any.
//
// Tensors that were external go to a data file (see data_files.h), and so do all large ones if the model
// would pass 2 GiB. `external_data` overrules that: all large ones go, or none. Nothing is replaced unless
// the new files read back. Returns the data file's path, or "".
std::string write_onnx(const Model& model, const std::string& path, const std::string& input_path = {},
                       const Acceptance& accept = {}, std::optional<bool> external_data = {});

// The same bytes with every tensor inside. Fails above protobuf's limit.
std::string encode_onnx(const Model& model);

}  // namespace nnferry
