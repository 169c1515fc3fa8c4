#pragma once

// What the operators on boxes share. Lists of boxes are [batch, boxes, columns].

#include <optional>

#include "rewrite/term.h"

namespace nnferry::mxnet::boxes {

Term columns(Term rows, int64_t first, int64_t count = 1);

// Each half has x and y on its last axis.
struct Corners {
  Term low;
  Term high;

  static Corners of(Term box) { return {columns(box, 0, 2), columns(box, 2, 2)}; }
  static Corners around(Term center, Term size);
  Term size() const { return high - low; }
  Term center() const { return (low + high) / 2; }
  Term joined() const { return concat({low, high}, low.rank() - 1); }
};

// The operands broadcast. The result has no coordinate axis.
Term intersection_over_union(const Corners& a, const Corners& b);
// Box encoding: the offsets that a network predicts to get from `anchor` to `box`. `moved_by` decodes them.
Term offsets_to(const Corners& box, const Corners& anchor);
Corners moved_by(Term anchor_center, Term anchor_size, Term shift, Term log_growth);

// The positions of the `count` largest keys [batch, boxes, 1]; equal keys stay in their order.
Term ranking(Term keys, Term count);
// The number of boxes, but at most `most` if that is positive.
Term limited_count(Term rows, int64_t most);
Term rows_at(Term rows, Term positions);
// Moves the `kept` rows to the front, sets the others to -1, and returns the first `count` rows.
Term compacted(Term rows, Term kept, Term count);

// Greedy non-maximum suppression of boxes that are already sorted by score.
struct Suppression {
  float overlap;  // the IoU above which a box is suppressed
  std::optional<Term> valid = {};
  std::optional<Term> classes = {};  // if given, only boxes of one class suppress each other
  int64_t most = INT32_MAX;

  // Whether each box stays, as [batch, boxes, 1].
  Term survivors(const Corners& ranked) const;
};

}  // namespace nnferry::mxnet::boxes
