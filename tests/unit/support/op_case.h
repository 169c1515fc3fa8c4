#pragma once

#include <gtest/gtest.h>

#include <string>
#include <vector>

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
testing::AssertionResult holds_everywhere(const OpCase& op_case);

}  // namespace nnferry
