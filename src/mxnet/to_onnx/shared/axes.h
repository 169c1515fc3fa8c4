#pragma once

// Reordering axes, and lists of axes. No node is added where nothing would change.

#include "mxnet/attributes.h"
#include "rewrite/term.h"

namespace nnferry::mxnet {

Term with_axes_swapped(Term x, int64_t first, int64_t second);
// To two axes, keeping the first.
Value* flattened(Builder& b, Value* x);

// Reads `layout`: whether the channels come after the spatial axes.
bool has_channels_last(AttributeReader& attributes);
Value* to_channels_first(Builder& b, Value* x);
Value* to_channels_last(Builder& b, Value* x);

Ints joined(Ints front, const Ints& back);
// The axes below `rank` that are not in `axes`, in order.
Ints other_axes(const Ints& axes, int64_t rank);

}  // namespace nnferry::mxnet
