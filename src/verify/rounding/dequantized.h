#pragma once

// A dequantized model differs from the quantized one by all the rounding that it no longer does. Over many
// layers that can be as much as a wrong scale or zero point causes, so no tolerance tells the two apart. Here
// each layer gets the quantized model's values instead, and must then be right to half a step.

#include "edits/dequantize/rounding_points.h"
#include "ir/model.h"
#include "verify/report.h"
#include "verify/samples/sample_loop.h"

namespace nnferry {

// Checks that rounding at `points` is all that sets the models apart. Both must have their facts, and the
// same inputs and outputs.
Verification verify_up_to_rounding(const Model& quantized, const Model& in_float,
                                   const edits::RoundingPoints& points, GivenSamples samples);

}  // namespace nnferry
