#pragma once

#include <optional>
#include <string>
#include <vector>

#include "api/io/model_file.h"
#include "formats/onnx/onnx_binary.h"

namespace nnferry {

bool names_checkpoint(const std::string& path);
// One of ONNX's formats, by the extension; a stream needs none. Fails on any other.
Format format_for_output(const std::string& path);
// As above, for a pipeline, to which an empty path means that nothing is written. Also fails if the
// output would replace the source's weights or a file in `read`.
void check_model_output(const std::string& path, const Source& source,
                        const std::vector<std::string>& read = {});

// By the extension. Returns notes for the user.
std::vector<std::string> save_model(const Model& model, const std::string& path,
                                    const Acceptance& accept = {}, std::optional<bool> external_data = {});

// The same for an `accept` that takes long, and that a signal may stop. With an empty path, it sees the model
// itself.
std::vector<std::string> save_if_accepted(Model& model, const std::string& path, const Acceptance& accept,
                                          std::optional<bool> external_data);

// ONNX with all weights inside. Fails above protobuf's limit of 2 GiB.
std::string serialize_model(const Model& model);

// Makes a later save put the weights inside the file, also those that were read from a data file.
void store_weights_inside(Model& model);

}  // namespace nnferry
