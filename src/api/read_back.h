#pragma once

#include <string>

#include "mxnet/export.h"
#include "verify/verification.h"

namespace nnferry {

// Imports the checkpoint from its bytes and compares that with the original. The
// weights take room beside `params_path` meanwhile.
Verification verify_by_reading_back(Model& original, const mxnet::Exported& exported, const std::string& json,
                                    const std::string& params_path, const VerifyOptions& options);

}  // namespace nnferry
