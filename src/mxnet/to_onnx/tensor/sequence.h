#pragma once

#include "rewrite/builder.h"

namespace nnferry::mxnet {

// Whether each step of `x` lies within its row's length, in a shape that broadcasts to that of `x`. Time is
// axis 0 or 1, and the batch is the other.
Value* within_lengths(Builder& b, Value* x, Value* lengths, int64_t time_axis);

}  // namespace nnferry::mxnet
