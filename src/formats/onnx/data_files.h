#pragma once

// Which model a file of external data belongs to.

#include <set>
#include <string>
#include <string_view>

namespace nnferry {

// The files that the tensors among these fields of a ModelProto name.
std::set<std::string> data_locations(std::string_view model_fields);

// Fails if writing to `path` would take the weights of the ONNX model at `model_path`.
void require_not_data_of(const std::string& model_path, const std::string& path);

// For a model that is written to `path`; empty if it needs no data. Its data goes where the old model's was,
// if that is `<path>.data` or `<path>.N.data` and no other model names it, and else to the first such name
// that is free. The other models are the one at `input_path` and those beside `path`. Fails if `path` itself
// holds data of theirs.
std::string choose_data_path(const std::string& path, const std::string& input_path, bool needs_data);

}  // namespace nnferry
