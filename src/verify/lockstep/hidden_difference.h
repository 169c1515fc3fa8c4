#pragma once

#include <optional>

#include "verify/report.h"
#include "verify/runs/model_pair.h"

namespace nnferry {

// For unrelated models whose outputs agree: finds an inner value that differs nevertheless. Two values may
// share a name by chance, so they count as the same only if substituting one for the other causes no new
// difference.
std::optional<Problem> hidden_difference(ModelPair& models, const PairRun& trial, Findings& notes);

}  // namespace nnferry
