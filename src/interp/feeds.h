#pragma once

#include "base/tensors/datum.h"
#include "ir/model.h"

namespace nnferry {

// Whether the value has the declared kind, element type and sizes.
bool fits_type(const Datum& datum, const Type& type);

// Fails, listing every fault, unless the feeds give each required input of the model and fit its declaration.
void check_feeds(const Model& model, const Feeds& feeds);

}  // namespace nnferry
