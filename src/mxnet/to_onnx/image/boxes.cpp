#include "mxnet/to_onnx/image/boxes.h"

#include <algorithm>

#include "base/error.h"
#include "mxnet/to_onnx/math/formulas.h"
#include "mxnet/to_onnx/shared/values.h"

namespace nnferry::mxnet::boxes {
namespace {

Term area_of(Term size) { return columns(size, 0) * columns(size, 1); }

}  // namespace

Term columns(Term rows, int64_t first, int64_t count) {
  return rows.slice(rows.rank() - 1, first, first + count);
}

Corners Corners::around(Term center, Term size) {
  const Term half = size / 2;
  return {center - half, center + half};
}

Term intersection_over_union(const Corners& a, const Corners& b) {
  const Corners common = {binary("Max", a.low, b.low), binary("Min", a.high, b.high)};
  const Term shared = area_of(binary("Max", common.size(), 0));
  const Term ratio = shared / (area_of(a.size()) + area_of(b.size()) - shared);
  return where(shared > 0, ratio, ratio.like(0)).squeeze({ratio.rank() - 1});
}

Term offsets_to(const Corners& box, const Corners& anchor) {
  const Term size = anchor.size();
  const Term shift = (box.center() - anchor.center()) / size;
  return concat({shift, (box.size() / size).apply("Log")}, shift.rank() - 1);
}

Corners moved_by(Term anchor_center, Term anchor_size, Term shift, Term log_growth) {
  const Term center = shift * anchor_size + anchor_center;
  return Corners::around(center, log_growth.apply("Exp") * anchor_size);
}

Term ranking(Term keys, Term count) {
  Builder& b = keys.builder();
  return {b, b.op_with_outputs(2, "TopK", {keys, count}, {{"axis", 1}})[1]};
}

Term limited_count(Term rows, int64_t most) {
  return most > 0 ? binary("Min", rows.size(1), most) : rows.size(1);
}

Term rows_at(Term rows, Term positions) {
  if (rows.dim(2) != 1)
    positions = positions.apply("Expand", {size_list(rows.builder(), {1, 1, rows.size(2)})});
  return rows.apply("GatherElements", {positions}, {{"axis", 1}});
}

Term compacted(Term rows, Term kept, Term count) {
  const Term order = ranking(kept.cast(DType::kFloat), count);
  return rows_at(where(kept, rows, rows.like(-1)), order);
}

Term Suppression::survivors(const Corners& ranked) const {
  if (overlap < 0) unsupported("its overlap threshold is {}; it must not be negative", overlap);
  Builder& b = ranked.low.builder();
  // In MXNet a box with swapped corners overlaps nothing, whereas ONNX would swap them back.
  const Term corners =
      Corners{ranked.low, binary("Max", ranked.high, ranked.low)}.joined().cast(DType::kFloat);
  const Term count = corners.size(1);

  // Ranks are used instead of scores, so that runtimes have no ties to break. The best box gets the highest
  // number, and 0 excludes a box.
  const Term zeros(b, b.op("ConstantOfShape", {size_list(b, {corners.size(0), 1, count})}));
  Term ranks = zeros + (count.cast(DType::kFloat) - count_to(count, DType::kFloat));
  if (valid) ranks = ranks * valid->cast(DType::kFloat).transpose({0, 2, 1});
  if (classes) {
    const Term ids = classes->cast(DType::kInt64).transpose({0, 2, 1});
    ranks = ranks * equals(ids, ids.apply("Unique").unsqueeze({1})).cast(DType::kFloat);
  }
  const Term chosen = corners.apply(
      "NonMaxSuppression",
      {ranks, b.ints({most}), numbers(ranks, {std::min(overlap, 1.0F)}), numbers(ranks, {0.5})});

  const Term ones = zeros.like(1).apply("Expand", {chosen.size(0)});
  const Term marks = zeros.squeeze({1}).apply("ScatterND", {chosen.gather(1, b.ints({0, 2})), ones});
  return marks.unsqueeze({2}) > 0;
}

}  // namespace nnferry::mxnet::boxes
