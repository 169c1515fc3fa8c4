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

// Checks whether two models compute the same. The input and output options of `source` apply to both, unless
// the other has its own.
Verification diff(const Source& source, const DiffOptions& options);

}  // namespace nnferry
