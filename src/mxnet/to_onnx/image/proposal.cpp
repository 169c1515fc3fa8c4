// The region proposals of Faster R-CNN. Corners are inclusive pixel coordinates, so a box's width is x2 - x1
// + 1.

#include <cmath>

#include "mxnet/to_onnx/image/boxes.h"
#include "mxnet/to_onnx/math/formulas.h"
#include "mxnet/to_onnx/shared/values.h"
#include "mxnet/to_onnx/translation.h"

namespace nnferry::mxnet {
namespace {

using namespace boxes;

// The corners of the first cell's anchors, rounded as MXNet does in float32.
std::vector<double> first_anchors(MxNode& n, float stride) {
  const std::vector<double> scales = n.reals("scales", {4, 8, 16, 32});
  const float center = (stride - 1) / 2;
  std::vector<double> corners;
  for (const double exact_ratio : n.reals("ratios", {0.5, 1, 2})) {
    const auto ratio = static_cast<float>(exact_ratio);
    const float width = std::floor(std::sqrt(std::floor(stride * stride / ratio)) + 0.5F);
    const float height = std::floor(width * ratio + 0.5F);
    for (const double scale : scales) {
      const double across = (width * scale - 1) / 2;
      const double down = (height * scale - 1) / 2;
      corners.insert(corners.end(), {center - across, center - down, center + across, center + down});
    }
  }
  require(!corners.empty(), "'scales' or 'ratios' is empty; each needs a value");
  return corners;
}

// The x and y of each anchor's cell, as [1, anchors, 2].
Term cells_of(Term maps, int64_t anchors_per_cell) {
  const Term across = count_to(maps.size(3), maps.dtype()).unsqueeze({1}) * numbers(maps, {1, 0});
  const Term down = count_to(maps.size(2), maps.dtype()).unsqueeze({1, 2}) * numbers(maps, {0, 1});
  return (across + down).apply("Tile", {maps.builder().ints({1, 1, anchors_per_cell})}).reshape({1, -1, 2});
}

Term as_rows(Term maps, int64_t width) { return maps.transpose({0, 2, 3, 1}).reshape({0, -1, width}); }

Corners predicted_boxes(const Corners& anchors, Term deltas, bool moves_corners) {
  const Corners halves = Corners::of(deltas);
  if (moves_corners) return {anchors.low + halves.low, anchors.high + halves.high};
  const Corners moved = moved_by(anchors.center(), anchors.size() + 1, halves.low, halves.high);
  return {moved.low + 0.5, moved.high - 0.5};
}

Term along_either_axis(Term holds) { return either(columns(holds, 0), columns(holds, 1)); }

// Rows of four corners and a score, which is -1 for a box that is too small or lies in the image's padding.
Term candidates(Builder& b, MxNode& n) {
  const int64_t stride = n.positive("feature_stride", 16);
  const std::vector<double> first = first_anchors(n, static_cast<float>(stride));
  const int64_t per_cell = std::ssize(first) / 4;
  const Term chances = shaped_input(b, n, 0, {Dim::unknown(), 2 * per_cell, Dim::unknown(), Dim::unknown()});
  const Term deltas = shaped_input(b, n, 1, {chances.dim(0), 4 * per_cell, chances.dim(2), chances.dim(3)});
  const Term info = shaped_input(b, n, 2, {chances.dim(0), 3}).unsqueeze({1});
  const Term image_size = info.gather(2, b.ints({1, 0}));

  const Term cells = cells_of(chances, per_cell);
  const Term shifts = (concat({cells, cells}, 2) * stride).reshape({-1, 4 * per_cell});
  const Corners anchors = Corners::of((shifts + numbers(shifts, first)).reshape({1, -1, 4}));
  const Corners moved = predicted_boxes(anchors, as_rows(deltas, 4), n.flag("iou_loss"));
  const auto inside = [&](Term corner) { return clamped(corner, corner.like(0), image_size - 1); };
  const Corners box = {inside(moved.low), inside(moved.high)};

  const Term least_size = columns(info, 2) * n.integer("rpn_min_size", 16);
  const Term is_small = along_either_axis(box.size() + 1 < least_size);
  const Term is_padding = along_either_axis(cells + 1 > image_size / stride);
  const Term margin = is_small.cast(info.dtype()) * least_size / 2;
  const Term scores = as_rows(chances.slice(1, per_cell, 2 * per_cell), 1);
  return concat(
      {box.low - margin, box.high + margin, where(either(is_small, is_padding), scores.like(-1), scores)}, 2);
}

NodeOutputs proposal(Builder& b, MxNode& n) {
  const Term rows = candidates(b, n);
  const Term count = limited_count(rows, n.integer("rpn_pre_nms_top_n", 6000));
  const Term best = rows_at(rows, ranking(columns(rows, 4), count));
  const int64_t wanted = n.positive("rpn_post_nms_top_n", 300);
  const Suppression suppression = {.overlap = static_cast<float>(n.real("threshold", 0.7)), .most = wanted};
  const Term stays =
      suppression.survivors({columns(best, 0, 2), columns(best, 2, 2) + 1}).cast(DType::kFloat);

  // If too few boxes survive, they are repeated to fill the output.
  const Term survivors = stays.reduce("ReduceSum", {1}).cast(DType::kInt64);
  const Term turns = binary("Mod", count_to(size_list(b, {wanted}), DType::kInt64).unsqueeze({1}), survivors);
  const Term chosen = rows_at(best, rows_at(ranking(stays, count), turns));
  const Term images =
      count_to(rows.size(0), rows.dtype()).unsqueeze({1, 2}).apply("Expand", {b.ints({wanted, 1})});
  const Term total = rows.size(0) * wanted;
  NodeOutputs outputs(concat({images, columns(chosen, 0, 4)}, 2).reshape({total, 5}));
  if (n.flag("output_score")) outputs.push_back({columns(chosen, 4).reshape({total, 1}), "score"});
  return outputs;
}

Fact expects_maps_and_sizes(BackwardQuery& node) {
  return node.position == 2 ? Fact::tensor(DType::kFloat, Shape{Dim::unknown(), 3}) : expects_images(node);
}

}  // namespace

Translations proposal_translations() {
  return {
      {"_contrib_MultiProposal", proposal, expects_maps_and_sizes},
      {"_contrib_Proposal", proposal, expects_maps_and_sizes},
  };
}

}  // namespace nnferry::mxnet
