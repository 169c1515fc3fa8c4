#pragma once

// Tracks which model an external data file belongs to, so that saving never overwrites another model's
// weights.

#include <set>
#include <string>
#include <string_view>

namespace nnferry {

// The external data files that an encoded ModelProto, or some of its fields, refer to.
std::set<std::string> data_locations(std::string_view model_fields);

// Fails if writing to `path` would overwrite the weights of the ONNX model at `model_path`.
void require_not_data_of(const std::string& model_path, const std::string& path);

// Chooses the data file for a model that is written to `path`; empty if it needs none. It reuses the data
// file of the model being replaced, if that is `<path>.data` or `<path>.N.data` and no other model refers to
// it. Otherwise it takes the first such name that is free. The other models are the one at `input_path` and
// those beside `path`. Fails if `path` itself holds their data.
std::string choose_data_path(const std::string& path, const std::string& input_path, bool needs_data);

}  // namespace nnferry
