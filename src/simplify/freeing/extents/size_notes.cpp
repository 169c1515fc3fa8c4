// Nodes whose meaning depends on a size that has been freed.

#include <algorithm>

#include "ir/traversal.h"
#include "ops/traits/query.h"
#include "simplify/edit.h"
#include "simplify/freeing/walk.h"
#include "simplify/queries.h"

namespace nnferry::simplify {
namespace {

bool slides_a_window(const Node& node) {
  return has_class(node, OpClass::kWindowPooling) ||
         (has_class(node, OpClass::kConvolution) && all_equal(NodeOperands(node).integers("pads"), 0));
}

// The size where the caller gave numbers for the freed ones.
Dim at_wanted_sizes(const Dim& size, const std::vector<FreedSize>& extents) {
  return size.substitute([&](const std::string& name) -> std::optional<Dim> {
    const auto extent = std::ranges::find(extents, name, &FreedSize::name);
    if (extent == extents.end() || !extent->change.after.is_constant()) return std::nullopt;
    return extent->change.after;
  });
}

std::optional<std::string> window_note(const Node& node, const OldShapes& old,
                                       const std::vector<FreedSize>& extents) {
  const Shape& before = old.at(node.input(0));
  const Shape& old_result = old.at(node.output());
  const Shape& result = *node.output()->fact.shape;
  for (size_t axis = 1; axis < std::min({before.size(), old_result.size(), result.size()}); ++axis) {
    if (!follows_extents(result[axis], extents) || !old_result[axis].is_constant()) continue;
    const bool is_global = at_wanted_sizes(result[axis], extents) == 1;
    // A pointwise convolution is not global pooling, whatever the size was.
    if (before[axis] == 1 && old_result[axis] == 1 && !node.op_type.ends_with("Pool")) continue;
    if (old_result[axis] == 1 && !is_global) {
      return fmt::format(
          "its window covered all of axis {}, of size {}. It keeps its size, so it is no longer "
          "global and gives {} results along that axis",
          axis, before[axis].text(), at_wanted_sizes(result[axis], extents).text());
    }
    if (old_result[axis] != 1 && is_global)
      return fmt::format("its window gave {} results along axis {}, and is now global",
                         old_result[axis].text(), axis);
  }
  return std::nullopt;
}

// Exporters write x[-1] as a number once the length is fixed.
std::optional<std::string> index_note(const Node& gather, const OldShapes& old,
                                      const std::vector<FreedSize>& extents) {
  const std::optional<Tensor>& indices = gather.input(1)->fact.constant;
  if (!indices || !gather.input(0)->fact.shape) return std::nullopt;
  const int64_t axis = axis_of(gather);
  const int64_t last = old.at(gather.input(0)).at(axis).constant().value_or(0) - 1;
  if (last < 1 || !follows_extents(Builder::dim(gather.input(0), axis), extents) ||
      std::ranges::count(indices->ints(), last) == 0)
    return std::nullopt;
  return fmt::format("it still takes position {} of axis {}, which is no longer the last", last, axis);
}

}  // namespace

std::vector<std::string> note_changed_meanings(const Model& model, const OldShapes& old,
                                               const std::vector<FreedSize>& extents) {
  std::vector<std::string> notes;
  for_each_node(*model.graph, [&](const Node& node) {
    if (!old.contains(node.input(0)) || !old.contains(node.output()) || !node.output()->fact.shape ||
        node.input(0)->fact.rank() != std::ssize(old.at(node.input(0))))
      return;
    std::optional<std::string> note;
    if (slides_a_window(node)) note = window_note(node, old, extents);
    if (node.is("Gather")) note = index_note(node, old, extents);
    if (note) notes.push_back(node.label() + ": " + *note);
  });
  return notes;
}

}  // namespace nnferry::simplify
