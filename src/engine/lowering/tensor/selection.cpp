// Operators that copy elements of any type: Concat, and through tables of indices Gather, Pad, ScatterND and
// nearest-neighbour Resize.

#include <algorithm>
#include <cstring>
#include <utility>

#include "engine/bind/stage_builder.h"
#include "ops/image/resample.h"
#include "ops/tensor/index_map.h"
#include "runtime/steps/movement/layout.h"
#include "runtime/steps/movement/rearrange.h"

namespace nnferry::engine {
namespace {

using kernels::Rearrangement;
using kernels::View;

// Every cached stage keeps its tables.
constexpr int64_t kMaxTable = 1 << 22;

void append_loops(const View::Loops& axis, std::vector<Rearrangement::Loop>& loops) {
  for (const View::Loop& loop : axis) loops.push_back({loop.size, loop.stride});
}

void add_indexed_copy(StageBuilder& stage, const Value* x, const IndexMap& map) {
  const int64_t rank = std::ssize(stage.shape(x));
  const Layout layout = rank == std::ssize(stage.result_shape()) ? stage.layout(x) : Layout::kPlain;
  const Placement source = stage.locate(x);
  std::vector<Rearrangement::Loop> loops;
  for (const int64_t axis : memory_order(rank, layout)) {
    if (map.indices[axis].empty()) {
      append_loops(source.axes[axis], loops);
      continue;
    }
    const View along = {source.axes[axis]};
    Ints offsets = map.indices[axis];
    for (int64_t& offset : offsets)
      offset = offset == IndexMap::kFiller ? Rearrangement::kFill : along.position(offset);
    loops.push_back({std::ssize(offsets), 0, offsets});
  }
  const int64_t width = byte_width(stage.dtype(x));
  Rearrangement::Filler filler = {};
  if (map.filler) std::memcpy(filler.data(), map.filler->cast(stage.dtype(x)).bytes().data(), width);
  stage.add({runtime::Rearrange{{{loops, source.offset, width, filler}}},
             {source.slot},
             {stage.new_result(layout)}});
}

// `kRead(op, result_shape)` gives the IndexMap, or declines.
template <auto kRead>
OrDecline<Lowering> by_index_map(const Operands& op, const Context& /*context*/) {
  const auto bind = [node = &op.node()](StageBuilder& stage) -> BindResult {
    const Value* x = node->input(0);
    for (const int64_t size : stage.result_shape()) {
      if (size > kMaxTable) return decline("an axis of size {} is too long", size);
    }
    const OrDecline<IndexMap> map = stage.parameters(
        *node,
        [&](const Operands& known) -> OrDecline<IndexMap> { return kRead(known, stage.result_shape()); });
    if (!map) return map.why();
    add_indexed_copy(stage, x, *map);
    return kBound;
  };
  return Lowering{.operands = {op.node().input(0)}, .bind = bind, .any_type = true};
}

OrDecline<IndexMap> nearest_index_map(const Operands& op, const Ints& shape) {
  const Resampling resampling = read_resampling(op, shape);
  if (resampling.sampling.mode != Sampling::Mode::kNearest) return not_applicable();
  IndexMap map = {std::vector<Ints>(shape.size()), Tensor::scalar(resampling.sampling.extrapolation)};
  for (const ResizedAxis& along : resampling.axes) {
    if (along.changes_nothing()) continue;
    map.indices[along.axis] = nearest_indices(resampling.sampling, along);
    std::ranges::replace(map.indices[along.axis], along.input, IndexMap::kFiller);
  }
  return map;
}

// The reference kernel raises the error for an index that is out of range.
OrDecline<int64_t> from_front(int64_t index, int64_t size) {
  if (index < -size || index >= size) return decline("index {} is outside an axis of size {}", index, size);
  return index < 0 ? index + size : index;
}

OrDecline<IndexMap> gather_index_map(const Operands& op, const Ints& /*shape*/) {
  if (!op.input(1).constant) return not_applicable();
  const int64_t axis = normalize_axis(op.integer("axis"), op.rank(0));
  const int64_t size = op.shape(0)[axis].constant().value();
  IndexMap map = {std::vector<Ints>(op.rank(0))};
  for (const int64_t index : op.input(1).constant->ints()) {
    const OrDecline<int64_t> inside = from_front(index, size);
    if (!inside) return inside.why();
    map.indices[axis].push_back(*inside);
  }
  return map;
}

// ScatterND with indices that are known when binding.
OrDecline<Lowering> lower_scatter(const Operands& op, const Context& /*context*/) {
  if (op.text("reduction", "none") != "none")
    return decline("reduction '{}' is not supported", op.text("reduction"));
  const Value* x = op.node().input(0);
  const Value* updates = op.node().input(2);
  const auto bind = [=, places = op.node().input(1)](StageBuilder& stage) -> BindResult {
    const Ints& shape = stage.shape(x);
    const int64_t depth = stage.shape(places).back();
    if (depth == 0) return decline("{} is empty", places);
    if (!stage.known(places)) return not_constant(places);
    const int64_t width = byte_width(stage.dtype(x));
    const int64_t slice = element_count(shape, depth, std::ssize(shape)) * width;
    const Elements<int64_t> indices = stage.known(places)->as<int64_t>();
    std::vector<kernels::Range> targets;
    for (size_t next = 0; next < indices.size();) {
      int64_t position = 0;
      for (int64_t axis = 0; axis < depth; ++axis) {
        const OrDecline<int64_t> index = from_front(indices[next++], shape[axis]);
        if (!index) return index.why();
        position = position * shape[axis] + *index;
      }
      if (targets.empty() || targets.back().end != position * slice)
        targets.push_back({position * slice, position * slice});
      targets.back().end += slice;
    }
    stage.add({runtime::Overwrite{element_count(shape) * width, targets},
               {stage.read(x), stage.read(updates)},
               {stage.new_result()}});
    return kBound;
  };
  return Lowering{.operands = {x, updates}, .bind = bind, .any_type = true};
}

void add_concat(StageBuilder& stage, const std::vector<const Value*>& parts, int64_t axis) {
  const Ints& shape = stage.result_shape();
  const Layout layout = stage.common_layout();
  const Ints order = memory_order(std::ssize(shape), layout);
  const auto joint = std::ranges::find(order, axis);
  int64_t inner = 1;
  for (auto later = joint + 1; later != order.end(); ++later) inner *= shape[*later];
  const int64_t width = byte_width(stage.dtype(stage.result()));
  runtime::Rearrange kernel = {{}, {}};
  std::vector<runtime::Slot> reads;
  const bool joins_channels =
      layout == Layout::kChannelsLast && axis == 1 && stage.dtype(stage.result()) == DType::kFloat;
  const runtime::Slot output = stage.new_result(layout);
  int64_t end = 0;
  for (const Value* part : parts) {
    const int64_t length = stage.shape(part)[axis];
    const int64_t first = std::exchange(end, end + length);
    if (length == 0) continue;
    const Placement source = stage.locate(part);
    if (joins_channels && source.transposed(order).view().is_dense()) {
      // merge_steps.cpp may let the step that computes the part write it here directly.
      const int64_t pixels = element_count(shape) / shape[axis];
      stage.add({runtime::Copy{pixels, length, shape[axis], first}, {stage.read(part, layout)}, {output}});
      continue;
    }
    std::vector<Rearrangement::Loop> loops;
    for (const int64_t next : order) {
      if (next == axis && !loops.empty()) loops.back().gap = (shape[axis] - length) * inner;
      append_loops(source.axes[next], loops);
    }
    kernel.parts.emplace_back(loops, source.offset, width);
    kernel.first_bytes.push_back(first * inner * width);
    reads.push_back(source.slot);
  }
  if (!reads.empty()) stage.add({kernel, reads, {output}});
}

OrDecline<Lowering> lower_concat(const Operands& op, const Context& /*context*/) {
  const std::vector<const Value*> parts(op.node().inputs().begin(), op.node().inputs().end());
  const auto bind = [=, axis = op.integer("axis", 1)](StageBuilder& stage) -> BindResult {
    add_concat(stage, parts, normalize_axis(axis, std::ssize(stage.result_shape())));
    return kBound;
  };
  return Lowering{.operands = parts, .bind = bind, .any_type = true, .takes_empty = true};
}

constexpr Rule kSelectionRules[] = {
    {"Concat", lower_concat},
    {"Gather", by_index_map<gather_index_map>},
    {"Pad", by_index_map<pad_index_map>},
    {"Resize", by_index_map<nearest_index_map>},
    {"ScatterND", lower_scatter},
    {"Upsample", by_index_map<nearest_index_map>},
};

}  // namespace

Family selection_family() { return {kSelectionRules}; }

}  // namespace nnferry::engine
