#pragma once

#include <map>
#include <optional>
#include <string>

#include "ops/quant/quantization.h"

namespace nnferry::edits {

// A place where the quantized model rounds and the float one does not. An Identity marks it in the float
// model, so that verification can put the rounded value there.
struct RoundingPoint {
  std::string quantized;            // the name of the rounded value in the quantized model
  std::optional<Scaling> scaling;   // absent for DynamicQuantizeLinear, which computes its own
  DType precision = DType::kFloat;  // of the value before it was rounded
};

// By the name of the Identity's output.
using RoundingPoints = std::map<std::string, RoundingPoint>;

}  // namespace nnferry::edits
