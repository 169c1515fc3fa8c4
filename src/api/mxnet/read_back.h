#pragma once

#include <string>

#include "api/io/model_file.h"
#include "mxnet/export.h"
#include "verify/verification.h"

namespace nnferry {

// The files that were written for a graph, whose facts should be set, with the inputs that they take.
Source written_checkpoint(const Graph& original, std::string json, std::string params_path);

// Imports the checkpoint from its bytes and compares that with the original.
Verification verify_by_reading_back(const Model& original, const mxnet::Exported& exported,
                                    const Source& checkpoint, const VerifyOptions& options);

}  // namespace nnferry
