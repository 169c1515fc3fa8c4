#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "mxnet/symbol.h"

namespace nnferry::mxnet {

// The `pooling_convention` that `upgrade` gives to Pooling from before July 2016.
inline constexpr std::string_view kEarlyPooling = "before_july_2016";

// Restates a graph of any age in MXNet 1.9's terms: one name for each operator, every input listed, and
// training hints as `__annotations__`. Returns notes on where the graph's own MXNet computed otherwise.
std::vector<std::string> upgrade(Symbol& symbol);

}  // namespace nnferry::mxnet
