#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "mxnet/files/symbol.h"

namespace nnferry::mxnet {

// The `pooling_convention` that `upgrade` gives to Pooling from before July 2016.
inline constexpr std::string_view kEarlyPooling = "before_july_2016";

// Annotations that `upgrade` adds. It may reorder the nodes, so each that the file has gets its position
// there.
inline constexpr const char* kPositionInFile = "__position_in_file__";
// On a node that MXNet 1.9 computes otherwise than the MXNet that saved it.
inline constexpr const char* kOldMeaning = "__old_meaning__";

// Restates a graph of any age in MXNet 1.9's terms: one name for each operator, every input listed, and
// training hints as `__annotations__`. Returns notes on where the graph's own MXNet computed otherwise.
std::vector<std::string> upgrade(Symbol& symbol);

}  // namespace nnferry::mxnet
