#pragma once

// Steps whose results have a size that the data decides. Such a result is padded with zeros to a bound, and
// its count is an int64 beside it.

#include <cstdint>
#include <vector>

#include "runtime/steps/elementwise/numbers.h"

namespace nnferry::runtime {

// NonZero. Writes [rank, bound] coordinates and their count.
struct FindNonZero {
  Number type;
  std::vector<int64_t> shape;
  int64_t bound;  // all elements

  Description describe() const { return {"non-zero"}; }
  void run(const Call& call) const;
};

// NonMaxSuppression.
struct SuppressBoxes {
  // The last three may be empty. kValidBoxes is the count of boxes that are themselves padded.
  enum Read : size_t { kBoxes, kScores, kMostOverlap, kLeastScore, kValidBoxes };
  enum Write : size_t { kSelected, kCount, kCandidates };  // the last is scratch: an int64 for each box

  int64_t images;
  int64_t classes;
  int64_t boxes;
  int64_t most_per_class;
  bool has_centers;  // a box is its center and its sizes

  int64_t bound() const { return images * classes * most_per_class; }
  Description describe() const { return {"suppress boxes"}; }
  void run(const Call& call) const;
};

// Reads a count, and writes zeros over the rows of [bound, row] from there on.
struct ClearPadding {
  int64_t bound;
  int64_t row_bytes;

  Description describe() const { return {"clear padding"}; }
  void run(const Call& call) const;
};

// Reads a count, and writes the first row of [outer, bound, row] over those from there on.
struct RepeatFirstRow {
  int64_t outer;
  int64_t bound;
  int64_t row;  // in int64

  Description describe() const { return {"repeat first row"}; }
  void run(const Call& call) const;
};

// Reads [outer, bound, row] and a count. Writes the rows that count, densely, and how many those are.
struct DropPadding {
  int64_t outer;
  int64_t bound;
  int64_t row_bytes;

  Description describe() const { return {"drop padding"}; }
  void run(const Call& call) const;
};

}  // namespace nnferry::runtime
