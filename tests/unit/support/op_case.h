#pragma once

#include <gtest/gtest.h>

#include <string>
#include <vector>

#include "opset/target.h"

namespace nnferry {

// One row of an operator's test table. Tensors are in ONNX text: "float[1,2] {3,4}".
struct OpCase {
  std::string name;
  int opset;
  // Nodes in ONNX text. They read the inputs as x, x1, x2... and write the outputs as y, y1, y2...
  std::string nodes;
  std::vector<std::string> inputs;
  std::vector<std::string> outputs;
  // Instead of outputs: a part of the message with which the run must fail.
  std::string fails;
};

// The interpreter and the engine give the outputs, and inference contradicts them neither with the inputs'
// sizes fixed nor with them symbolic.
testing::AssertionResult holds_at_own_opset(const OpCase& op_case);

// That, and at other opsets the case is refused or is valid and gives the outputs. Too slow for large sweeps.
testing::AssertionResult holds_everywhere(const OpCase& op_case);

// Sizes are numbers, or symbols, or all inputs but the first are initializers.
enum class Inputs { kFixed, kSymbolic, kConstant };

// The case can be moved. It then holds only what the target has, is valid and gives the outputs.
testing::AssertionResult moves_to(const OpCase& op_case, const opset::Target& target,
                                  Inputs form = Inputs::kConstant);

}  // namespace nnferry
