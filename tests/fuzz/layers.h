#pragma once

#include "harness.h"
#include "ir/model.h"

namespace nnferry::fuzzing {

// Puts a layer behind one of the main graph's values, with weights that fit it. Few blind changes give a
// valid network of several layers, and only there do the engine's fusions and layouts meet.
void append_layer(Model& model, Dice& dice);

}  // namespace nnferry::fuzzing
