#pragma once

#include <functional>

#include "ir/model.h"

namespace nnferry {

enum class ComparedTensors { kSmall, kAll };

// Verification sees a model in memory, where values are wired by address; a file wires them by name. This
// throws kCheckFailed unless `read` gives the same opsets, functions, nodes, wiring and attributes as
// `model`, the same types of inputs, outputs and constants, and the same elements in the `compared` tensors.
// Returns what was read.
Model require_round_trip(const Model& model, const std::function<Model()>& read, ComparedTensors compared);

}  // namespace nnferry
