#pragma once

#include <memory>
#include <string>
#include <vector>

#include "api/model_file.h"

namespace nnferry {

bool names_checkpoint(const std::string& path);
// One of ONNX's formats, by the extension; a stream needs none. Fails on any other.
Format format_for_output(const std::string& path);
// As above, for a pipeline, to which an empty path means that nothing is written. Also fails if the
// output would replace the source's weights or the samples.
void check_model_output(const std::string& path, const Source& source, const std::string& samples_path = {});

// By the extension. Returns notes for the user.
std::vector<std::string> save_model(const Model& model, const std::string& path);

// ONNX with all weights inside. Fails above protobuf's limit of 2 GiB.
std::string serialize_model(const Model& model);

// The last step of a pipeline: shares its result, and saves it unless `output_path` is empty.
std::shared_ptr<Model> deliver(Model model, const std::string& output_path, std::vector<std::string>& notes);

}  // namespace nnferry
