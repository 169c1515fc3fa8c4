#pragma once

#include <string_view>

namespace nnferry::mxnet {

// A subgraph takes four levels, so this leaves room for the deepest.
inline constexpr int kMaxJsonDepth = 512;

// Fails on lists and objects nested deeper. Each level would cost the parser a hundred times its one byte.
void require_shallow_json(std::string_view json);

}  // namespace nnferry::mxnet
