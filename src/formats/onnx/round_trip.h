#pragma once

#include <functional>

#include "ir/model.h"

namespace nnferry {

enum class ComparedTensors { kSmall, kAll };

// Checks that a written file reads back as the same model. In memory, nodes are connected by pointers and in
// a file by names, so a clash of names could change the graph. This throws kCheckFailed unless `read` gives
// the same opsets, functions, nodes, connections and attributes as `model`, the same types of inputs, outputs
// and constants, and the same elements in the `compared` tensors. Returns what was read.
Model require_round_trip(const Model& model, const std::function<Model()>& read, ComparedTensors compared);

}  // namespace nnferry
