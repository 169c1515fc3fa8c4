#pragma once

// Which model a file of external data belongs to.

#include <set>
#include <string>
#include <string_view>
#include <vector>

namespace nnferry {

// The files that the tensors among these fields of a ModelProto name.
std::set<std::string> data_locations(std::string_view model_fields);

// Fails if writing to `path` would take the weights of the ONNX model at `model_path`.
void require_not_data_of(const std::string& model_path, const std::string& path);

struct DataFiles {
  std::string path;                   // for the new model; empty if it needs none
  std::vector<std::string> obsolete;  // written for the old model, and of no use to any other
};

// For a model that is written to `path`. Its data goes to `<path>.data`, unless a file of that name is not
// the old model's alone, or another model names it; then to `<path>.1.data`, and so on. The other models are
// the one at `input_path` and those beside `path`. Fails if `path` itself holds data of theirs.
DataFiles plan_data_files(const std::string& path, const std::string& input_path, bool needs_data);

}  // namespace nnferry
