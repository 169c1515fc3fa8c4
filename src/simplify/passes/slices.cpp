// Merges consecutive Slices, and turns Slices that partition an axis into a Split.
#include <algorithm>
#include <map>
#include <optional>
#include <utility>
#include <vector>

#include "rewrite/dead_code.h"
#include "simplify/pass.h"
#include "simplify/queries.h"
#include "target/legality.h"

namespace nnferry::simplify {
namespace {

struct Range {
  int64_t start;
  int64_t end;
  int64_t step;

  bool counts_from_front() const { return start >= 0 && end >= 0 && step > 0; }
};

using Ranges = std::map<int64_t, Range>;  // by axis

int64_t clamped(int64_t bound, int64_t size) {
  return std::clamp<int64_t>(bound < 0 ? bound + size : bound, 0, size);
}

// Ranges with a positive step along an axis of fixed size are normalized to count from the front.
Ranges ranges_of(const Node& slice) {
  const NodeOperands op(slice);
  const Ints starts = op.integers("starts");
  const Ints ends = op.integers("ends");
  const Ints steps = op.has("steps") ? op.integers("steps") : Ints(starts.size(), 1);
  const Ints axes =
      normalize_axes(op.has("axes") ? op.integers("axes") : iota(std::ssize(starts)), op.rank(0));
  require(ends.size() == starts.size() && steps.size() == starts.size() && axes.size() == starts.size(),
          "the lists differ in length");
  Ranges ranges;
  for (size_t i = 0; i < axes.size(); ++i) {
    const std::optional<int64_t> size = op.shape(0)[axes[i]].constant();
    ranges[axes[i]] = size && steps[i] > 0
                          ? Range{clamped(starts[i], *size), clamped(ends[i], *size), steps[i]}
                          : Range{starts[i], ends[i], steps[i]};
  }
  return ranges;
}

// Where the range's element number `index` lies, or its end.
int64_t position_in(const Range& range, int64_t index) {
  if (range.end <= range.start || index > (range.end - range.start) / range.step) return range.end;
  return range.start + index * range.step;
}

Value* sliced(Edit& edit, Value* data, const Ranges& ranges) {
  Ints starts, ends, axes, steps;
  for (const auto& [axis, range] : ranges) {
    starts.push_back(range.start);
    ends.push_back(range.end);
    axes.push_back(axis);
    steps.push_back(range.step);
  }
  Edit::Named operands = {
      {"starts", Tensor::vector(starts)}, {"ends", Tensor::vector(ends)}, {"axes", Tensor::vector(axes)}};
  if (steps != Ints(steps.size(), 1)) operands.emplace_back("steps", Tensor::vector(steps));
  return edit.op_with_operands("Slice", data, operands);
}

void merge_slices(Edit& edit) {
  const Node& node = edit.node();
  const Node* inner = node.is("Slice") ? producer_of(node.input(0), "Slice") : nullptr;
  if (inner == nullptr) return;
  // A Slice with several users is merged only if all of them can absorb it.
  const auto is_slice = [](const Use& use) { return use.position == 0 && use.node->is("Slice"); };
  if (node.input(0)->is_output() || !std::ranges::all_of(node.input(0)->uses(), is_slice)) return;
  Ranges ranges = ranges_of(*inner);
  for (const auto& [axis, second] : ranges_of(node)) {
    const auto [entry, is_new] = ranges.try_emplace(axis, second);
    if (is_new) continue;
    const Range first = entry->second;
    if (!first.counts_from_front() || !second.counts_from_front()) return;
    entry->second = {position_in(first, second.start), position_in(first, second.end),
                     checked_multiply(first.step, second.step)};
  }
  edit.replace_with({sliced(edit, inner->input(0), ranges)});
}

struct Part {
  Node* slice;
  int64_t axis;
  Range range;
};

// Nothing unless the node takes a contiguous range of one axis of fixed size.
std::optional<Part> part_taken_by(Node& node) {
  if (!node.is("Slice") || node.output() == nullptr || !node.output()->is_used()) return {};
  try {
    const Ranges ranges = ranges_of(node);
    if (ranges.size() != 1) return {};
    const auto& [axis, range] = *ranges.begin();
    if (range.step != 1 || range.start >= range.end || !Builder::dim(node.input(0), axis).is_constant())
      return {};
    return Part{&node, axis, range};
  } catch (const NotKnown&) {
    return {};
  } catch (const Error&) {
    return {};
  }
}

// `parts` are in the graph's order.
bool form_split(const Model& model, std::vector<Part> parts, const target::Profile* profile) {
  Node& first = *parts.front().slice;
  const int64_t axis = parts.front().axis;
  std::ranges::stable_sort(parts, {}, [](const Part& part) { return part.range.start; });
  Ints lengths;
  int64_t covered = 0;
  for (const Part& part : parts) {
    if (part.range.start != covered) return false;
    lengths.push_back(part.range.end - covered);
    covered = part.range.end;
  }
  if (parts.size() < 2 || Builder::dim(first.input(0), axis) != covered) return false;

  Builder builder(model, first.graph(), opset_of(model), &first);
  builder.set_scope(first.output()->name());
  const Values outputs = split_into(builder, first.input(0), axis, lengths);
  if (profile != nullptr && !target::is_legal(*profile, *outputs.front()->producer())) {
    erase_if_unused(outputs, {});
    return false;
  }
  for (size_t i = 0; i < parts.size(); ++i)
    Patch(model, *parts[i].slice, opset_of(model)).replace_with({outputs[i]});
  return true;
}

bool form_splits(const Model& model, Graph& graph, const Options& options) {
  if (options.excluded.contains("Split")) return false;
  std::map<std::pair<const Value*, int64_t>, size_t> group_of;
  std::vector<std::vector<Part>> groups;
  for (Node& node : graph.nodes()) {
    const std::optional<Part> part = part_taken_by(node);
    if (!part) continue;
    const auto [entry, is_new] = group_of.try_emplace({node.input(0), part->axis}, groups.size());
    if (is_new) groups.emplace_back();
    groups[entry->second].push_back(*part);
  }
  bool changed = false;
  for (const std::vector<Part>& parts : groups) changed |= form_split(model, parts, options.profile.get());
  return changed;
}

}  // namespace

Pass slices_pass() {
  return {.name = "slices",
          .summary = "Merges consecutive Slices, and turns Slices of adjacent ranges into a Split",
          .rule = merge_slices,
          .whole_graph = form_splits};
}

}  // namespace nnferry::simplify
