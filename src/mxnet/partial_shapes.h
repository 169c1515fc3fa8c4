#pragma once

#include <string_view>

#include "mxnet/files/symbol.h"

namespace nnferry::mxnet {

inline constexpr std::string_view kSizeAxes = "__size_axes__";

// `_zeros`, `_ones` and `_full` may have a partial shape, whose unknown sizes MXNet infers from the
// consumers. This gives such a node an extra input for each unknown size: a tensor that has that size, on the
// axis listed in `kSizeAxes`. If no such tensor is found, the node stays as it is. The nodes may be
// reordered.
void link_unknown_sizes(Symbol& symbol);

// Whether an entry of the node's `shape` means "unknown".
bool is_unknown_size(int64_t size, const SymbolNode& node, const Symbol& symbol);

}  // namespace nnferry::mxnet
