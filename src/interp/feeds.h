#pragma once

#include "base/tensors/datum.h"
#include "ir/model.h"

namespace nnferry {

// Fails, listing every fault, unless the feeds give each required input of the model and fit its declaration.
void check_feeds(const Model& model, const Feeds& feeds);

}  // namespace nnferry
