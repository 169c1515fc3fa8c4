#pragma once

#include "api/pipeline/destination.h"

namespace nnferry {

// NAME-symbol.json and NAME-0000.params, both or neither. Fails on an output that would replace a file that
// the job reads.
std::unique_ptr<Destination> checkpoint_destination(const Source& source, const RewriteOptions& options);

}  // namespace nnferry
