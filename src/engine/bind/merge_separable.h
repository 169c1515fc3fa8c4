#pragma once

#include "engine/bind/stage.h"

namespace nnferry::engine {

// Joins each depthwise convolution of a large image with the pointwise ones next to it. The arena must not be
// laid out yet.
void merge_separable_convolutions(Stage& stage);

}  // namespace nnferry::engine
