#pragma once

#include <string_view>

namespace nnferry::mxnet {

// Each level of subgraphs takes four levels of JSON, so this allows the deepest legal nesting.
inline constexpr int kMaxJsonDepth = 512;

// Fails on deeper nesting than that, and on more than kMaxNodes items in all lists called "nodes". It scans
// the text before parsing, because the parser needs about a hundred times the input's size for each level or
// node.
void require_json_within_limits(std::string_view json);

}  // namespace nnferry::mxnet
