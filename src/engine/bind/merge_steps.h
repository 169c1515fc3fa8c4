#pragma once

#include "engine/bind/stage.h"

namespace nnferry::engine {

// Removes the passes over memory that a convolution can spare: a per-channel affine before Winograd's input
// transform, and the copy of its result into a Concat. The arena must not be laid out yet.
void merge_steps_into_convolutions(Stage& stage);

}  // namespace nnferry::engine
