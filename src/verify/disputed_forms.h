#pragma once

#include <string_view>

#include "ops/core/operands.h"

namespace nnferry {

// A form of node that ONNX Runtime reads otherwise than the standard and nnferry do.
struct DisputedForm {
  enum class Differs { kValues, kShape };

  std::string_view operators;  // separated by spaces; each after its domain and a dot, if it has one
  bool (*applies)(const Operands&);
  std::string_view runtime_reading;  // completes "ONNX Runtime ..."
  Differs differs = Differs::kValues;
};

// Null for most nodes. The facts of its inputs and outputs must be set.
const DisputedForm* disputed_form_of(const Node& node);

}  // namespace nnferry
