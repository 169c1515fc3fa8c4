#pragma once

#include <string>

#include "opset/rewrite.h"

namespace nnferry::opset {

// From here on, TopK takes its count at run time.
inline constexpr int kFirstOpsetThatSorts = 10;

// Rows sorted by their keys, so that those of one key form a segment.
struct Segments {
  Term keys;
  Term totals;   // each row combined with the earlier ones of its segment
  Term is_last;  // 1 or 0
};

// Combines the rows that have the same key with a binary operator, in memory that is linear in their number.
// `keys` is an int64 vector without negative elements.
Segments reduce_segments(Rewrite& r, const std::string& op_type, Term keys, Term rows);

}  // namespace nnferry::opset
