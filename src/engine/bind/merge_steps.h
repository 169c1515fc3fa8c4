#pragma once

#include "engine/bind/stage.h"

namespace nnferry::engine {

// Merges two kinds of steps into a neighbouring convolution, which saves a pass over memory: a per-channel
// affine before Winograd's input transform, and the copy of its result into a Concat. The arena must not be
// laid out yet.
void merge_steps_into_convolutions(Stage& stage);

}  // namespace nnferry::engine
