#pragma once

#include <string_view>

namespace nnferry::mxnet {

// A subgraph takes four levels, so this leaves room for the deepest.
inline constexpr int kMaxJsonDepth = 512;

// Fails on lists and objects nested deeper, and on more than kMaxNodes items in all lists called "nodes". It
// only scans: each level or node would cost the parser a hundred times its bytes.
void require_json_within_limits(std::string_view json);

}  // namespace nnferry::mxnet
