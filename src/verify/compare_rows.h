#pragma once

#include <vector>

#include "simplify/freeing/free_sizes.h"
#include "verify/report.h"

namespace nnferry {

// Checks a model whose batch size was freed. Runs the original on each of `runs`, and the freed model on the
// first run alone and on all runs as one batch. Throws kUnsupported, naming the first node whose value
// differs. Returns what was and was not compared.
Verification compare_rows(const Model& original, const simplify::FreedModel& freed,
                          const std::vector<Feeds>& runs, std::string_view origin);

}  // namespace nnferry
