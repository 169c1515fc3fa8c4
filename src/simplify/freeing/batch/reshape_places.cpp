#include "simplify/freeing/batch/reshape_places.h"

#include <algorithm>

#include "base/tensors/sizes.h"

namespace nnferry::simplify {
namespace {

// The axes that can hold the samples while all elements keep their order.
struct AxesInOrder {
  Ints own;     // they hold nothing else
  Ints merged;  // at most two: one that ends with the samples, and one that begins with them
};

AxesInOrder axes_in_order(const Batch& batch, const Shape& shape, int64_t ahead) {
  AxesInOrder axes;
  int64_t front = 1;
  for (int64_t axis = 0; axis < std::ssize(shape) && front > 0 && front <= ahead; ++axis) {
    const std::optional<int64_t> size = at_large_prime(shape[axis]);
    if (!size) {
      if (front == ahead) axes.merged.push_back(axis);
      break;
    }
    const int64_t through = checked_multiply(front, *size);
    if (front == ahead && *size == batch.old_size) {
      axes.own.push_back(axis);
    } else if (ahead % front == 0 && through % checked_multiply(ahead, batch.old_size) == 0) {
      axes.merged.push_back(axis);
    }
    front = through;
  }
  return axes;
}

// The run of axes of size 1 around the batch axis.
struct OnesAround {
  int64_t before = 0;
  int64_t count = 0;  // with the batch axis, if that had size 1
};

OnesAround ones_around(const Batch& batch, const Value* data) {
  if (!data->fact.shape) return {};
  const Shape& shape = *data->fact.shape;
  int64_t first = batch.place_of(data).axis;
  int64_t last = first;
  while (first > 0 && shape[first - 1] == 1) --first;
  while (last < std::ssize(shape) && batch.at_old_size(shape[last]) == 1) ++last;
  return {batch.place_of(data).axis - first, last - first};
}

// Among several axes of size 1, the batch keeps its position if their number stays. Otherwise it is probably
// the one that the target leaves open.
void prefer_likeliest(Ints& own, OnesAround ones, const std::vector<Dim>& target) {
  auto likeliest = std::ranges::find_if(
      own, [&](int64_t axis) { return axis < std::ssize(target) && target[axis] == -1; });
  if (likeliest == own.end() || ones.count == std::ssize(own))
    likeliest = own.begin() + std::min(ones.before, std::ssize(own) - 1);
  std::rotate(own.begin(), likeliest, likeliest + 1);
}

}  // namespace

Dim elements_ahead(const Batch& batch, const Value* value) {
  const BatchPlace& place = batch.place_of(value);
  return place.outer * (value->fact.shape ? product(part_of(*value->fact.shape, 0, place.axis)) : Dim(1));
}

std::vector<ReshapePlace> places_after_reshape(const Batch& batch, const Node& node,
                                               const std::vector<Dim>& target) {
  const Value* data = node.input(0);
  const Shape& old = batch.old_shapes.at(node.output());
  const int64_t ahead = at_large_prime(elements_ahead(batch, data)).value();
  AxesInOrder axes = axes_in_order(batch, old, ahead);
  const bool may_transpose = batch.old_size == 1 && data->fact.shape && !old.empty();
  std::vector<ReshapePlace> places;
  if (!axes.own.empty()) {
    prefer_likeliest(axes.own, ones_around(batch, data), target);
    for (const int64_t axis : axes.own) places.push_back({axis});
    if (may_transpose && ahead != 1 && old.front() == 1) places.push_back({0, true});
    return places;
  }

  // PyTorch merges the batch in front, as in batch * heads, but never into the features, which come last.
  if (axes.merged.size() == 2 && axes.merged.back() + 1 < std::ssize(old)) std::ranges::reverse(axes.merged);
  for (const int64_t axis : axes.merged) places.push_back({axis});
  if (!may_transpose) return places;
  for (int64_t axis = 1; axis < std::ssize(old); ++axis) {
    if (old[axis] == 1) places.push_back({axis, true});
  }
  if (ahead != 1) places.insert(old.front() == 1 ? places.begin() : places.end(), {0, true});
  return places;
}

}  // namespace nnferry::simplify
