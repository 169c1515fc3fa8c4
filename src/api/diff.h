#pragma once

#include "api/model_file.h"
#include "api/run_files.h"
#include "verify/verification.h"

namespace nnferry {

struct DiffOptions {
  Source other;
  Samples samples;  // named as in the first model
};

// Whether two models compute the same. The inputs and outputs that `source` chooses apply to both, unless
// the other has choices of its own.
Verification diff(const Source& source, const DiffOptions& options);

// Whether no difference was found. The verdict tells whether all could be compared.
inline bool agrees(const Verification& report) { return report.verdict != Verdict::kFailed; }

}  // namespace nnferry
