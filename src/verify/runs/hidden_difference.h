#pragma once

#include <optional>

#include "verify/report.h"
#include "verify/runs/model_pair.h"

namespace nnferry {

// For unrelated models whose outputs agree: an inner value that differs all the same. They may share a name
// by chance, so two values mean the same only if one can take the other's place without harm.
std::optional<Problem> hidden_difference(ModelPair& models, const Trial& trial, Findings& notes);

}  // namespace nnferry
