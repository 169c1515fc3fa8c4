#pragma once

#include "ir/model.h"
#include "lossy/quantize/recipe.h"

namespace nnferry::lossy::quant {

// A copy of the model that the recipe was made for, with QuantizeLinear and DequantizeLinear nodes. Values
// keep their names, but those inside a scale group change their scale.
Model write_quantized(const Model& model, const Recipe& recipe, const Selection& selection);

}  // namespace nnferry::lossy::quant
