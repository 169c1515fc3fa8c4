// The operators on boxes that GluonCV's detectors use.

#include <limits>

#include "mxnet/to_onnx/image/boxes.h"
#include "mxnet/to_onnx/math/formulas.h"
#include "mxnet/to_onnx/shared/shape_checks.h"
#include "mxnet/to_onnx/shared/values.h"
#include "mxnet/to_onnx/translation.h"

namespace nnferry::mxnet {
namespace {

using namespace boxes;

bool is_centered(MxNode& n, std::string_view name, std::string_view fallback = "corner") {
  return n.choice(name, {"corner", "center"}, fallback) == "center";
}

Corners corners_of(Term box, bool centered) {
  return centered ? Corners::around(columns(box, 0, 2), columns(box, 2, 2)) : Corners::of(box);
}

// Converts between the corner and center formats. MXNet treats a box whose first coordinate is negative as
// padding, and leaves it unchanged.
Term in_other_format(Term rows, int64_t start, bool centered) {
  const Term box = columns(rows, start, 4);
  const Corners corners = corners_of(box, centered);
  const Term other = centered ? corners.joined() : concat({corners.center(), corners.size()}, 2);
  std::vector<Term> parts = {where(columns(box, 0) < 0, box, other)};
  if (start > 0) parts.insert(parts.begin(), columns(rows, 0, start));
  if (rows.dim(2) != start + 4) parts.push_back(rows.slice(2, start + 4, INT64_MAX));
  return concat(parts, 2);
}

int64_t read_column(MxNode& n, std::string_view name, int64_t fallback, Term rows, int64_t width = 1) {
  const int64_t column = n.integer(name, fallback);
  require(column >= 0 && column <= INT32_MAX && less(rows.dim(2), column + width) != Truth::kYes,
          "attribute '{}' is {}, which is outside the rows of its input {}", name, column,
          to_string(rows.shape()));
  return column;
}

Value* suppressed(Builder& b, MxNode& n) {
  const Term x(b, n.input(0));
  require_least_rank(x, 2);
  const Term rows = x.rank() == 3 ? x : x.reshape({-1, x.sizes(x.rank() - 2, x.rank())});
  const int64_t start = read_column(n, "coord_start", 2, rows, 4);
  const int64_t score_column = read_column(n, "score_index", 1, rows);
  const int64_t id_column = n.integer("id_index", -1) < 0 ? -1 : read_column(n, "id_index", -1, rows);
  const int64_t background = n.integer("background_id", -1);
  const bool by_class = !n.flag("force_suppress") && id_column >= 0;
  const bool centered = is_centered(n, "in_format");
  const bool changes_format = centered != is_centered(n, "out_format");
  const auto least_score = static_cast<float>(n.real("valid_thresh", 0));
  Suppression suppression = {static_cast<float>(n.real("overlap_thresh", 0.5))};
  const int64_t topk = n.integer("topk", -1);
  if (topk == 0) return x;

  const Term scores = columns(rows, score_column);
  Term valid = scores > least_score;
  if (id_column >= 0) valid = both(valid, negated(equals(columns(rows, id_column), background)));
  const Term keys = where(valid, scores, scores.like(-std::numeric_limits<double>::infinity()));
  const Term count = limited_count(rows, topk);
  const Term order = ranking(keys, count);
  const Term best = rows_at(rows, order);

  suppression.valid = rows_at(keys, order) > least_score;
  if (by_class) suppression.classes = columns(best, id_column);
  Term kept = compacted(best, suppression.survivors(corners_of(columns(best, start, 4), centered)), count);
  if (changes_format) kept = in_other_format(kept, start, centered);
  if (topk > 0)
    kept = kept.apply("Pad", {size_list(b, {0, 0, 0, 0, rows.size(1) - count, 0}), kept.like(-1)});
  return kept.reshape({x.sizes(0, x.rank())});
}

NodeOutputs box_nms(Builder& b, MxNode& n) { return {suppressed(b, n), "output0"}; }

Term box_list(Builder& b, MxNode& n, size_t position) {
  const int64_t rank = std::max<int64_t>(b.rank(n.input(position)), 2);
  return shaped_input(b, n, position, concatenate(unknown_shape(rank - 1), {4}));
}

Value* box_iou(Builder& b, MxNode& n) {
  const bool centered = is_centered(n, "format");
  const Term left = box_list(b, n, 0);
  const Term right = box_list(b, n, 1);
  const Term spread = left.unsqueeze(iota(right.rank() - 1, left.rank() - 1));
  return intersection_over_union(corners_of(spread, centered), corners_of(right, centered));
}

Value* box_decode(Builder& b, MxNode& n) {
  const Term x = shaped_input(b, n, 0, {Dim::unknown(), Dim::unknown(), 4});
  // MXNet uses the anchors of the first image for the whole batch.
  const Term anchors = shaped_input(b, n, 1, {Dim::unknown(), x.dim(1), 4}).slice(0, 0, 1);
  const Term offsets =
      x * numbers(x, {n.real("std0", 1), n.real("std1", 1), n.real("std2", 1), n.real("std3", 1)});
  const double limit = n.real("clip", -1);
  const Term growth = limit > 0 ? binary("Min", columns(offsets, 2, 2), limit) : columns(offsets, 2, 2);
  const Corners halves = Corners::of(anchors);
  if (is_centered(n, "format", "center"))
    return moved_by(halves.low, halves.high, columns(offsets, 0, 2), growth).joined();
  return moved_by(halves.center(), halves.size(), columns(offsets, 0, 2), growth).joined();
}

NodeOutputs box_encode(Builder& b, MxNode& n) {
  const Term samples = shaped_input(b, n, 0, unknown_shape(2));
  const Term matches = shaped_input(b, n, 1, samples.shape()).unsqueeze({2});
  const Term anchors = shaped_input(b, n, 2, concatenate(samples.shape(), {4}));
  const Term references = shaped_input(b, n, 3, {samples.dim(0), Dim::unknown(), 4});
  const Term used = samples.unsqueeze({2}) > 0.5;
  const Term matched = rows_at(references, where(used, matches, matches.like(0)).cast(DType::kInt64));
  const Term offsets = offsets_to(Corners::of(matched), Corners::of(anchors));
  const Term centered = offsets - shaped_input(b, n, 4, {4});
  NodeOutputs outputs(where(used, centered / shaped_input(b, n, 5, {4}), offsets.like(0)), "output0");
  outputs.push_back({used.cast(anchors.dtype()).apply("Expand", {b.ints({1, 1, 4})}), "output1"});
  return outputs;
}

}  // namespace

Translations bounding_box_translations() {
  return {
      {"_contrib_box_decode", box_decode},
      {"_contrib_box_encode", box_encode},
      {"_contrib_box_iou", box_iou},
      {"_contrib_box_nms", box_nms, expects_its_output},
  };
}

}  // namespace nnferry::mxnet
