#pragma once

// The models of the unit tests seed the fuzzers. This writes into the folder that the environment variable
// NNFERRY_SEEDS names, and does nothing without it.

#include "base/tensors/datum.h"
#include "ir/model.h"

namespace nnferry {

// The feeds become the defaults of its inputs.
void record_seed(const Model& model, const Feeds& feeds = {});

}  // namespace nnferry
