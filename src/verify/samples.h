#pragma once

#include <cstdint>

#include "base/datum.h"
#include "ir/model.h"

namespace nnferry {

// Seeded inputs that fit the model's declarations, for runs that the user gave none for. A free batch gets
// `batch` items, and other free sizes a small size that the model accepts.
Feeds generate_inputs(const Model& model, int64_t batch = 1);

}  // namespace nnferry
