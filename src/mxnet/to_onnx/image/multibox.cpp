// The operators of SSD: anchors, detections, and the targets that graphs saved for training compute.

#include <cmath>
#include <limits>

#include "mxnet/to_onnx/image/boxes.h"
#include "mxnet/to_onnx/math/formulas.h"
#include "mxnet/to_onnx/shared/axes.h"
#include "mxnet/to_onnx/shared/values.h"
#include "mxnet/to_onnx/translation.h"

namespace nnferry::mxnet {
namespace {

using namespace boxes;

constexpr double kLowest = -std::numeric_limits<double>::infinity();

Term in_unit_square(Term corners) { return corners.apply("Clip", {corners.like(0), corners.like(1)}); }

std::vector<double> read_reals(MxNode& n, std::string_view name, const std::vector<double>& fallback) {
  std::vector<double> values = n.reals(name, fallback);
  require(values.size() == fallback.size(), "attribute '{}' has {} values; it needs {}", name, values.size(),
          fallback.size());
  return values;
}

Term read_variances(MxNode& n, Term like) {
  return numbers(like, read_reals(n, "variances", {0.1, 0.1, 0.2, 0.2}));
}

Value* multibox_prior(Builder& b, MxNode& n) {
  const Term x = shaped_input(b, n, 0, unknown_shape(4));
  const std::vector<double> sizes = n.reals("sizes", {1});
  const std::vector<double> ratios = n.reals("ratios", {1});
  require(!sizes.empty() && !ratios.empty(), "'sizes' or 'ratios' is empty; each needs a value");
  const std::vector<double> steps = read_reals(n, "steps", {-1, -1});
  const std::vector<double> offsets = read_reals(n, "offsets", {0.5, 0.5});

  // From a cell's center to the four sides of each of its anchors.
  std::vector<double> across;
  std::vector<double> down;
  const auto add_anchor = [&](double size, double ratio) {
    const double width = size * std::sqrt(ratio) / 2;
    const double height = size / std::sqrt(ratio) / 2;
    across.insert(across.end(), {-width, 0, width, 0});
    down.insert(down.end(), {0, -height, 0, height});
  };
  for (const double size : sizes) add_anchor(size, ratios[0]);
  for (size_t i = 1; i < ratios.size(); ++i) add_anchor(sizes[0], ratios[i]);

  const Term height = x.size(2).cast(DType::kFloat);
  const Term width = x.size(3).cast(DType::kFloat);
  const Term reach = numbers(width, across) * height / width + numbers(width, down);
  const auto centers = [&](int axis, Term cells) {
    const Term step = steps[0] > 0 && steps[1] > 0 ? cells.like(steps[axis]) : 1 / cells;
    return (count_to(x.size(axis + 2), DType::kFloat) + offsets[axis]) * step;
  };
  const Term rows = centers(0, height).unsqueeze({1, 2, 3}) * numbers(width, {0, 1, 0, 1});
  const Term row =
      centers(1, width).unsqueeze({1, 2}) * numbers(width, {1, 0, 1, 0}) + reach.reshape({-1, 4});
  const Term anchors = (rows + row).reshape({1, -1, 4});
  return (n.flag("clip") ? in_unit_square(anchors) : anchors).cast(x.dtype());
}

Value* multibox_detection(Builder& b, MxNode& n) {
  n.ignore({"background_id"});  // MXNet always treats class 0 as the background
  const Term chances = shaped_input(b, n, 0, unknown_shape(3));
  const Term predicted = shaped_input(b, n, 1, {chances.dim(0), chances.dim(2) * 4});
  const Corners anchors = Corners::of(shaped_input(b, n, 2, {1, chances.dim(2), 4}));
  const Term offsets = predicted.reshape({0, chances.size(2), 4}) * read_variances(n, predicted);
  Term corners =
      moved_by(anchors.center(), anchors.size(), columns(offsets, 0, 2), columns(offsets, 2, 2)).joined();
  if (n.flag("clip", true)) corners = in_unit_square(corners);

  const Term objects = chances.slice(1, 1, INT64_MAX);
  const Term scores = objects.reduce("ReduceMax", {1}, false).unsqueeze({2});
  const Term ids = objects.apply("ArgMax", {}, {{"axis", 1}, {"keepdims", 0}}).unsqueeze({2});
  const Term rows = concat({ids.cast(scores.dtype()), scores, corners}, 2);
  const auto least_score = static_cast<float>(n.real("threshold", 0.01));
  const Term valid = least_score > -1 ? binary("GreaterOrEqual", scores, least_score) : scores > -1;

  const auto overlap = static_cast<float>(n.real("nms_threshold", 0.5));
  const bool by_class = !n.flag("force_suppress");
  const int64_t topk = n.integer("nms_topk", -1);
  if (overlap <= 0 || overlap > 1) return compacted(rows, valid, rows.size(1));

  const Term count = limited_count(rows, topk);
  const Term order = ranking(where(valid, scores, scores.like(kLowest)), count);
  Term best = rows_at(where(valid, rows, rows.like(-1)), order);
  // Here an overlap that equals the threshold suppresses too.
  Suppression suppression = {std::nextafter(overlap, 0.0F), columns(best, 0) > -1};
  if (by_class) suppression.classes = columns(best, 0);
  const Term stays = suppression.survivors(Corners::of(columns(best, 2, 4)));
  best = concat({where(stays, columns(best, 0), best.like(-1)), columns(best, 1, 5)}, 2);
  if (topk <= 0) return best.reshape({rows.sizes(0, 3)});

  // After the top k rows, MXNet's output still holds the unsorted rows, with their class set to -1.
  const Term unsorted = compacted(rows, valid, rows.size(1));
  const Term unnamed = where(numbers(rows, {1, 0, 0, 0, 0, 0}) > 0, rows.like(-1), unsorted);
  return concat({best, unnamed.slice(1, count, INT64_MAX)}, 1).reshape({rows.sizes(0, 3)});
}

// Greedy bipartite matching of anchors to objects, largest overlap first. `overlaps` is [batch, anchors,
// objects]. Returns each anchor's object, or -1.
Term best_pairs(Builder& b, Term overlaps) {
  const Term unpaired = overlaps.like(-1).apply("Expand", {size_list(b, {overlaps.sizes(0, 2), 1})});
  const auto body = b.subgraph("pair", [&](Builder& inner) {
    inner.input("step", Fact::tensor(DType::kInt64, Shape{}));
    const Term goes_on(inner, inner.input("goes_on", Fact::tensor(DType::kBool, Shape{})));
    const Term left(inner, inner.input("left", Fact::tensor(overlaps.dtype(), overlaps.shape())));
    const Term pairs(inner, inner.input("pairs", Fact::tensor(unpaired.dtype(), unpaired.shape())));
    const Term objects = left.size(2);
    const Term anchor_numbers = count_to(left.size(1), DType::kInt64).unsqueeze({1});
    const Term object_numbers = count_to(objects, DType::kInt64);
    const Term flat = left.reshape({0, -1, 1});
    const Term largest = flat.apply("ArgMax", {}, {{"axis", 1}});
    const Term anchor = largest / objects;
    const Term object = largest - anchor * objects;
    const Term paired = both(equals(anchor, anchor_numbers), flat.reduce("ReduceMax", {1}) > 1e-6);
    return Values{goes_on.apply("Identity"),
                  where(either(paired, equals(object, object_numbers)), left.like(-1), left),
                  where(paired, object.cast(pairs.dtype()), pairs)};
  });
  const Values inputs = {overlaps.size(2).squeeze({0}), b.scalar(1, DType::kBool), overlaps, unpaired};
  return Term(b, b.op_with_outputs(2, "Loop", inputs, {{"body", body}})[1]).reshape({unpaired.sizes(0, 3)});
}

// Hard negative mining: the `wanted` candidates with the lowest background probability.
Term hardest(Term candidates, Term logits, Term wanted) {
  const Term background = logits.transpose({0, 2, 1}).apply("Softmax").slice(2, 0, 1);
  const Term keys = where(candidates, -background, background.like(kLowest));
  const Term order = ranking(keys, keys.size(1));
  const Term is_early = count_to(keys.size(1), DType::kFloat).unsqueeze({1}) < wanted;
  return both(candidates,
              keys.apply("ScatterElements", {order, is_early.cast(keys.dtype())}, {{"axis", 1}}) > 0);
}

NodeOutputs multibox_target(Builder& b, MxNode& n) {
  n.ignore({"minimum_negative_samples"});  // as MXNet does on the CPU
  const Term anchors = shaped_input(b, n, 0, {1, Dim::unknown(), 4});
  const Term labels = shaped_input(b, n, 1, unknown_shape(3));
  const Term logits = shaped_input(b, n, 2, {labels.dim(0), Dim::unknown(), anchors.dim(1)});
  require(less(labels.dim(2), 5) != Truth::kYes, "its labels are {}; each needs a class and four corners",
          to_string(labels.shape()));

  // The list of objects ends at the first row whose class is -1.
  const Term ends = equals(columns(labels, 0), -1).cast(DType::kFloat).apply("CumSum", {b.integer(1)});
  const Term is_object = ends.transpose({0, 2, 1}) < 1;
  const Term all_overlaps = intersection_over_union(Corners::of(anchors.unsqueeze({2})),
                                                    Corners::of(columns(labels, 1, 4).unsqueeze({1})));
  const Term overlaps = where(is_object, all_overlaps, all_overlaps.like(-1));
  const Term pairs = best_pairs(b, overlaps);
  const Term is_paired = pairs > -1;
  const Term most_overlap = overlaps.reduce("ReduceMax", {2});
  const Term nearest = overlaps.apply("ArgMax", {}, {{"axis", 2}}).cast(pairs.dtype());
  const Term objects = rows_at(labels, where(is_paired, pairs, nearest).cast(DType::kInt64));

  const double enough = n.real("overlap_threshold", 0.5);
  const Term positive = enough > 0 ? either(is_paired, most_overlap > enough) : is_paired;
  Term negative = both(negated(positive), columns(is_object, 0));
  const double too_much = n.real("negative_mining_thresh", 0.5);
  if (const double ratio = n.real("negative_mining_ratio", -1); ratio > 0) {
    const Term wanted = (positive.cast(DType::kFloat).reduce("ReduceSum", {1}) * ratio).apply("Floor");
    negative = hardest(both(negative, most_overlap < too_much), logits, wanted);
  }

  const Term offsets = offsets_to(Corners::of(columns(objects, 1, 4)), Corners::of(anchors));
  const Term zero = labels.like(0);
  const Term others = where(negative, zero, labels.like(n.real("ignore_label", -1)));
  NodeOutputs outputs(flattened(b, where(positive, offsets / read_variances(n, offsets), zero)),
                      "loc_target");
  outputs.push_back({flattened(b, positive.cast(labels.dtype()).apply("Expand", {b.ints({4})})), "loc_mask"});
  outputs.push_back({where(positive, columns(objects, 0) + 1, others).squeeze({2}), "cls_target"});
  return outputs;
}

Fact expects_rank_3(BackwardQuery&) { return Fact::tensor(DType::kFloat, unknown_shape(3)); }

}  // namespace

Translations multibox_translations() {
  return {
      {"_contrib_MultiBoxDetection", multibox_detection},
      {"_contrib_MultiBoxPrior", multibox_prior},
      {"_contrib_MultiBoxTarget", multibox_target, expects_rank_3},
  };
}

}  // namespace nnferry::mxnet
