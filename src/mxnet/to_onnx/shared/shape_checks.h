#pragma once

// Checks of the input shapes of a node.

#include <string_view>

#include "rewrite/builder.h"

namespace nnferry::mxnet {

void require_rank(const Value* x, int64_t rank);
void require_least_rank(const Value* x, int64_t rank);
// Fails if the input's number of channels or features is known to differ from what the weights expect.
void require_width(const Dim& found, const Dim& expected, std::string_view noun);

}  // namespace nnferry::mxnet
