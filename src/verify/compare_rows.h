#pragma once

#include <vector>

#include "simplify/freeing/free_sizes.h"
#include "verify/report.h"

namespace nnferry {

// Runs the original on each of `runs`, and the freed model on the first alone and on all as one batch.
// Refuses with the node whose value first differs. Returns what was and was not compared.
Verification compare_rows(const Model& original, const simplify::Freed& freed, const std::vector<Feeds>& runs,
                          std::string_view origin);

}  // namespace nnferry
