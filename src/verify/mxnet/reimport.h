#pragma once

#include <string>

#include "mxnet/export.h"
#include "verify/mxnet/checkpoint.h"
#include "verify/verification.h"

namespace nnferry {

// The checkpoint that was exported from `original`, with the input shapes and types that it takes. The
// graph's facts should be set.
Checkpoint written_checkpoint(const Graph& original, std::string json, std::string params_path);

// Imports the checkpoint from its bytes and compares that with the original.
Verification verify_by_reimporting(const Model& original, const mxnet::Exported& exported,
                                   const Checkpoint& checkpoint, const VerifyOptions& options);

}  // namespace nnferry
