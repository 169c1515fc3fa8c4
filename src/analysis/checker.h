#pragma once

#include <string>
#include <vector>

#include "base/error.h"
#include "ir/model.h"

namespace nnferry {

struct CheckReport {
  std::vector<Problem> violations;
  std::vector<std::string> unchecked_operators;  // of domains that the standard leaves to others
};

// The operators whose shapes nnferry cannot infer, each once.
std::vector<std::string> unchecked_operators(const Model& model);

// All violations of the ONNX standard. Sets the facts of the model's values on the way.
CheckReport check_model(Model& model);

}  // namespace nnferry
