#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "mxnet/files/symbol.h"

namespace nnferry::mxnet {

// The `pooling_convention` that `upgrade` gives to Pooling from before July 2016.
inline constexpr std::string_view kEarlyPooling = "before_july_2016";

// Annotations that `upgrade` adds. It may reorder the nodes, so each records its original position in the
// file.
inline constexpr const char* kPositionInFile = "__position_in_file__";
// Marks a node that MXNet 1.9 computes differently from the MXNet version that saved it.
inline constexpr const char* kOldMeaning = "__old_meaning__";

// Normalizes a graph from any MXNet version to 1.9's conventions: one name per operator, every input listed,
// and training hints as `__annotations__`. Returns notes on where the saving version computed differently.
std::vector<std::string> upgrade(Symbol& symbol);

}  // namespace nnferry::mxnet
