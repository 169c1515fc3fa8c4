#include <algorithm>
#include <cmath>
#include <optional>
#include <span>
#include <utility>
#include <vector>

#include "base/budget.h"
#include "ops/core/operator.h"
#include "ops/traits/axes.h"

namespace nnferry {
namespace {

struct NonMaxSuppression {
  bool centered;  // a box is its center and its sizes, not two opposite corners

  static NonMaxSuppression read(const Operands& op) { return {op.flag("center_point_box")}; }

  void infer(Infer& c) const {
    const Shape boxes = c.shape_or_unknown(0, 3);
    const Shape scores = c.shape_or_unknown(1, 3);
    unify(boxes, {scores[0], scores[2], 4}, "the boxes' shape and the one that the scores need");
    c.set_shape(0, {Dim::unknown(), 3});
  }

  std::pair<float, float> extent(const float* box, int axis) const {
    if (centered) return {box[axis] - box[axis + 2] / 2, box[axis] + box[axis + 2] / 2};
    return std::minmax(box[axis], box[axis + 2]);
  }

  float area(const float* box) const {
    return centered ? box[2] * box[3] : std::abs((box[2] - box[0]) * (box[3] - box[1]));
  }

  float intersection_over_union(const float* a, const float* b) const {
    float shared = 1;
    for (const int axis : {0, 1}) {
      const auto [a_low, a_high] = extent(a, axis);
      const auto [b_low, b_high] = extent(b, axis);
      shared *= std::max(std::min(a_high, b_high) - std::max(a_low, b_low), 0.0F);
    }
    return shared > 0 ? shared / (area(a) + area(b) - shared) : 0;
  }

  static Ints candidates(std::span<const float> scores, std::optional<float> threshold) {
    Ints boxes = iota(std::ssize(scores));
    if (threshold) std::erase_if(boxes, [&](int64_t box) { return !(scores[box] > *threshold); });
    return boxes;
  }

  // Sorts lazily, because usually only the best few boxes are needed: extends the sorted prefix of length
  // `ranked` and returns its new length. Higher scores come first, ties keep their order, and NaN comes last.
  static size_t rank_more(std::span<const float> scores, Ints& boxes, size_t ranked) {
    constexpr size_t kFirstStretch = 128;
    const size_t end = std::min(boxes.size(), 4 * ranked + kFirstStretch);
    std::partial_sort(boxes.begin() + ranked, boxes.begin() + end, boxes.end(),
                      [scores](int64_t a, int64_t b) {
                        if (scores[a] < scores[b]) return false;
                        if (scores[a] > scores[b]) return true;
                        return std::isnan(scores[a]) == std::isnan(scores[b]) ? a < b : std::isnan(scores[b]);
                      });
    return end;
  }

  template <class T>
  static std::optional<T> setting(const Eval& c, size_t position) {
    return c.has_input(position) ? std::optional(c.input(position).item<T>()) : std::nullopt;
  }

  void eval(Eval& c) const {
    const Elements<float> boxes = c.input(0).as<float>();
    const Elements<float> scores = c.input(1).as<float>();
    const int64_t classes = c.input(1).dim(1);
    const int64_t count = c.input(1).dim(2);
    const int64_t most = setting<int64_t>(c, 2).value_or(0);
    const float overlap = setting<float>(c, 3).value_or(0);
    require(overlap >= 0 && overlap <= 1, "'iou_threshold' is {}; it must lie in [0, 1]", overlap);

    Ints selected;
    for (int64_t row = 0; row * count < std::ssize(scores); ++row) {
      const float* image = &boxes[row / classes * count * 4];
      Ints kept;
      const std::span<const float> row_scores = scores.subspan(row * count, count);
      Ints order = candidates(row_scores, setting<float>(c, 4));
      size_t ranked = 0;
      for (size_t next = 0; next < order.size() && std::ssize(kept) < most; ++next) {
        if (next == ranked) ranked = rank_more(row_scores, order, ranked);
        const int64_t box = order[next];
        const auto hides = [&](int64_t better) {
          return intersection_over_union(image + better * 4, image + box * 4) > overlap;
        };
        spend_work(times(kWorkOfARead, kept.size()));
        if (std::ranges::any_of(kept, hides)) continue;
        kept.push_back(box);
        selected.insert(selected.end(), {row / classes, row % classes, box});
      }
    }
    c.set(0, Tensor::of({std::ssize(selected) / 3, 3}, selected));
  }
};

constexpr Operator kNonMaxSuppressionOperators[] = {
    define<NonMaxSuppression::read>("NonMaxSuppression", mixes_all_axes),
};

}  // namespace

Operators non_max_suppression_operators() { return kNonMaxSuppressionOperators; }

}  // namespace nnferry
