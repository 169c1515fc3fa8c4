#pragma once

#include <string_view>

#include "ops/core/operands.h"

namespace nnferry {

// A case in which ONNX Runtime computes an operator differently from the standard and from nnferry.
struct OrtDeviation {
  enum class Differs { kValues, kShape };

  std::string_view operators;  // separated by spaces; each after its domain and a dot, if it has one
  bool (*applies)(const Operands&);
  std::string_view runtime_reading;  // completes "ONNX Runtime ..."
  Differs differs = Differs::kValues;
};

// Null if none applies, as for most nodes. The facts of the node's inputs and outputs must be set.
const OrtDeviation* ort_deviation_of(const Node& node);

}  // namespace nnferry
