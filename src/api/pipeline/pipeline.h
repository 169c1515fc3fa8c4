#pragma once

#include "api/pipeline/destination.h"
#include "api/pipeline/job.h"

namespace nnferry {

// Loads the model, applies the transforms in order, saves the result and verifies what was saved. Throws
// kCheckFailed where that fails, and the old files then stay as they were.
RewriteReport run_pipeline(const Source& source, RewriteOptions options, const Transforms& transforms,
                           Destination& destination);

}  // namespace nnferry
