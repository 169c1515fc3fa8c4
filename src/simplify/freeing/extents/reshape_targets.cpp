#include "simplify/freeing/extents/reshape_targets.h"

#include <algorithm>
#include <map>

#include "base/tensors/sizes.h"
#include "ops/core/node_operands.h"

namespace nnferry::simplify {
namespace {

// Axes of a Reshape's input and output that hold the same elements.
struct Group {
  Ints from;
  Ints to;
};

// Leaves out axes of size 1 that stay so. Empty where the sizes cannot be matched.
std::vector<Group> matching_axes(const Shape& from, const Shape& now, const Shape& to) {
  std::vector<Group> groups;
  size_t next_from = 0;
  size_t next_to = 0;
  while (next_from < from.size()) {
    if (now[next_from] == 1) {
      ++next_from;
      continue;
    }
    Group group;
    int64_t taken = 1;
    int64_t given = 1;
    do {
      const bool takes = taken <= given;
      size_t& next = takes ? next_from : next_to;
      const Shape& shape = takes ? from : to;
      const int64_t size = next < shape.size() ? at_large_prime(shape[next]).value_or(0) : 0;
      if (size <= 0) return {};
      int64_t& side = takes ? taken : given;
      side = checked_multiply(side, size);
      if (takes || size > 1) (takes ? group.from : group.to).push_back(static_cast<int64_t>(next));
      ++next;
    } while (taken != given);
    groups.push_back(std::move(group));
  }
  return groups;
}

Shape sizes_at(const Shape& shape, const Ints& axes) {
  Shape sizes;
  for (const int64_t axis : axes) sizes.push_back(shape[axis]);
  return sizes;
}

// Whether the numbers in the target divide `size` whatever the free sizes are.
bool divides_always(const Shape& stated, const Dim& size) {
  Dim divisor = 1;
  for (const Dim& entry : stated) {
    if (entry.constant().value_or(0) > 0) divisor *= entry;
  }
  return floor_div(size, divisor) * divisor == size;
}

}  // namespace

void ReshapeTargets::adapt(Node& reshape, const Values& earlier) {
  Value* data = reshape.input(0);
  const Shape now = Builder::shape(data);
  const Shape& result = old_.at(reshape.output());
  const Shape stated = NodeOperands(reshape).dims("shape");
  Shape target = stated;
  Builder builder = builder_before(model_, reshape);
  std::map<int64_t, Value*> computed;
  for (const Group& group : matching_axes(old_.at(data), now, result)) {
    const Shape from = sizes_at(now, group.from);
    const Shape to = sizes_at(stated, group.to);
    const Shape old_to = sizes_at(result, group.to);
    const Dim size = product(from);
    if (from.size() > 1 && to.size() == 1) merges_.push_back({data, group.from});
    if (std::ranges::none_of(from, [&](const Dim& entry) { return follows(entry); })) continue;

    const bool adapts = std::ranges::any_of(
        to, [&](const Dim& entry) { return entry == -1 || entry == 0 || follows(entry); });
    // A -1, as for the batch, would also take up the change of an old size that is stated beside it.
    const auto open = std::ranges::find(to, Dim(-1));
    const bool hides_old_size = open != to.end() && !divides_always(to, size);
    std::optional<AxesOfValue> source = undone_merge(size, old_to);
    if (!source && to.size() > 1 && (!adapts || hides_old_size))
      source = restored_axes(size, old_to, earlier);
    if (source && states_old_size(*source, to)) {
      for (size_t i = 0; i < to.size(); ++i)
        computed[group.to[i]] = size_at_run_time(builder, source->value, source->axes[i]);
      continue;
    }
    const bool grows_wrong_axis = hides_old_size && !source && !old_to[open - to.begin()].is_constant();
    if (adapts && !grows_wrong_axis) continue;
    if (to.size() != 1) {
      unsupported("it turns {} into {}, and nothing tells which of those sizes should change", to_string(now),
                  to_string(result));
    }

    const int64_t axis = group.to.front();
    if (group.from == group.to && !NodeOperands(reshape).flag("allowzero")) {
      target[axis] = 0;
    } else if (std::ranges::count(target, Dim(-1)) == 0) {
      target[axis] = -1;
    } else {
      for (const int64_t factor : group.from) {
        Value* part = size_at_run_time(builder, data, factor);
        computed[axis] = computed.contains(axis) ? builder.op("Mul", {computed[axis], part}) : part;
      }
    }
  }
  if (target != stated || !computed.empty()) write_sizes(builder, reshape, 1, target, computed);
}

bool ReshapeTargets::matches(const AxesOfValue& source, const Dim& size, const Shape& old) const {
  return sizes_at(old_.at(source.value), source.axes) == old &&
         product(sizes_at(Builder::shape(source.value), source.axes)) == size;
}

std::optional<ReshapeTargets::AxesOfValue> ReshapeTargets::undone_merge(const Dim& size,
                                                                        const Shape& old) const {
  const auto merge = std::find_if(merges_.rbegin(), merges_.rend(),
                                  [&](const AxesOfValue& each) { return matches(each, size, old); });
  return merge != merges_.rend() ? std::optional(*merge) : std::nullopt;
}

// Consecutive axes of the latest value that has such, as before a group normalization.
std::optional<ReshapeTargets::AxesOfValue> ReshapeTargets::restored_axes(const Dim& size, const Shape& old,
                                                                         const Values& earlier) const {
  for (size_t index = earlier.size(); index-- > 0;) {
    Value* value = earlier[index];
    if (!old_.contains(value) || value->fact.rank() != std::ssize(old_.at(value))) continue;
    Ints axes = iota(Builder::rank(value));
    std::erase_if(axes, [&](int64_t axis) { return Builder::dim(value, axis) == 1; });
    for (auto first = axes.begin(); axes.end() - first >= std::ssize(old); ++first) {
      AxesOfValue source = {value, Ints(first, first + std::ssize(old))};
      if (matches(source, size, old)) return source;
    }
  }
  return std::nullopt;
}

bool ReshapeTargets::states_old_size(const AxesOfValue& source, const Shape& stated) const {
  for (size_t i = 0; i < stated.size(); ++i) {
    if (stated[i].constant().value_or(0) > 0 && follows(Builder::dim(source.value, source.axes[i])))
      return true;
  }
  return false;
}

}  // namespace nnferry::simplify
