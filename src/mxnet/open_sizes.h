#pragma once

#include <string_view>

#include "mxnet/files/symbol.h"

namespace nnferry::mxnet {

inline constexpr std::string_view kSizeAxes = "__size_axes__";

// `_zeros` and its kin may leave sizes open, which MXNet infers from their consumers. This gives such a node
// one input for each open size: a value that has that size, on the axis that `kSizeAxes` lists. A node for
// which there is none stays as it is. Nodes may change their places.
void link_open_sizes(Symbol& symbol);

// Whether an entry of the node's `shape` leaves the size open.
bool is_open_size(int64_t size, const SymbolNode& node, const Symbol& symbol);

}  // namespace nnferry::mxnet
