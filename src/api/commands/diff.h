#pragma once

#include "api/io/model_file.h"
#include "api/io/sample_files.h"
#include "verify/verification.h"

namespace nnferry {

struct DiffOptions {
  Source other;
  Samples samples;  // named as in the first model
  std::optional<double> tolerance;
  std::string python;  // one that has MXNet, to run a checkpoint
};

// Whether two models compute the same. The inputs and outputs that `source` chooses apply to both, unless
// the other has choices of its own.
Verification diff(const Source& source, const DiffOptions& options);

}  // namespace nnferry
