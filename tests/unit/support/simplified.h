#pragma once

#include <string>
#include <string_view>

#include "simplify/simplify.h"

namespace nnferry {

// The operators that are left of a graph in ONNX text: "Conv Relu". Throws unless the result is valid and
// computes what the graph did.
std::string simplified(std::string_view graph, int opset = 17, const simplify::Options& options = {});

}  // namespace nnferry
