#pragma once

#include "support/agreement.h"

namespace nnferry {

// `body` computes y from x without a reference kernel, and agrees with the interpreter on every instruction
// set. x is float[2,20,6,14], in ONNX's layout and channels-last, and its sizes fill no vector. With
// `special`, it holds NaN, infinities and zeros. The body may also use the inputs z, like x, and b, and the
// weights wc, wx, ws and wb.
testing::AssertionResult runs_fast(const std::string& body, bool special = false, int opset = 20);

// The session agrees with the interpreter on these feeds.
testing::AssertionResult agrees_on(const std::string& graph, const Feeds& feeds);

// The text of a Constant node that holds a list of integers.
std::string ints_constant(const std::string& name, const std::string& values);

}  // namespace nnferry
