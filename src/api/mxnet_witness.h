#pragma once

#include <string>

#include "api/model_file.h"
#include "verify/witness.h"

namespace nnferry {

// The real MXNet of another Python, running the checkpoint on its plain kernels. It starts MXNet at once, and
// fails with kBadInput if that Python has none.
//
// The checkpoint is read at the first sample, so a pipe needs a `RememberingPipes` from before `load_model`
// until then. Where MXNet refuses the checkpoint or a sample, or crashes, the error has Code::kMxnetNotRun.
Witness mxnet_witness(const std::string& python, const Source& checkpoint);

}  // namespace nnferry
