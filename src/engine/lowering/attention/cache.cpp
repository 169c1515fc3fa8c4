#include "engine/lowering/attention/cache.h"

#include <algorithm>

#include "engine/lowering/optional_operands.h"
#include "runtime/steps/attention/cache.h"

namespace nnferry::engine {

int64_t cached_rows(const StageBuilder& stage, const Value* past) {
  return past ? stage.shape(past).end()[-2] : 0;
}

OrDecline<bool> has_growing_cache(const StageBuilder& stage, const Node& node,
                                  std::initializer_list<size_t> caches, std::initializer_list<size_t> masks) {
  const auto grows = [&](const Value* value) { return stage.growing_axis(value).has_value(); };
  if (std::ranges::none_of(node.inputs(), grows) && std::ranges::none_of(node.outputs(), grows)) return false;
  if (!node.input(*caches.begin()) || grows(node.output())) return not_applicable();
  for (size_t position = 0; position < node.inputs().size(); ++position) {
    const Value* input = node.input(position);
    if (!input) continue;
    const int64_t rank = std::ssize(stage.shape(input));
    std::optional<int64_t> expected;
    if (std::ranges::count(caches, position) > 0) {
      if (!stage.is_stage_input(input)) return not_applicable();
      expected = rank - 2;
    } else if (std::ranges::count(masks, position) > 0 && stage.shape(input).back() > 1) {
      expected = rank - 1;
    }
    if (stage.growing_axis(input) != expected) return not_applicable();
  }
  return true;
}

CacheSlots CacheSlots::open(StageBuilder& stage, const Value* past, const Value* present, int64_t floats,
                            const Value* last_keys) {
  CacheSlots slots{
      .present = is_needed(present) ? stage.new_result(present, Layout::kPlain) : stage.scratch(floats),
      .rows = cached_rows(stage, past),
      .grows = stage.growing_axis(past).has_value()};
  if (slots.grows) {
    stage.continue_cache(past, slots.present, last_keys);
  } else {
    slots.past = stage.read_if_given(past);
  }
  return slots;
}

StridedSlot CacheSlots::append(StageBuilder& stage, const StridedSlot& fresh) const {
  Ints shape = fresh.layout.shape;
  stage.add(
      {runtime::AppendRows{{shape[0], shape[1]}, fresh.layout.matrices(2), rows, shape[2], shape[3], grows},
       {fresh.slot, past},
       {present}});
  shape[2] += rows;
  return {present, Strided::dense(shape)};
}

StridedSlot after_past(StageBuilder& stage, const StridedSlot& fresh, const Value* past,
                       const Value* present) {
  Ints shape = fresh.layout.shape;
  if (cached_rows(stage, past) == 0 && !is_needed(present)) return fresh;
  shape[2] += cached_rows(stage, past);
  return CacheSlots::open(stage, past, present, element_count(shape)).append(stage, fresh);
}

namespace {

// PyTorch's cache: a Concat of the past and the new rows. Other Concats are left to the general rule.
OrDecline<Lowering> lower_cache_concat(const Operands& op, const Context& /*context*/) {
  const Node& node = op.node();
  if (node.inputs().size() != 2) return not_applicable();
  const auto bind = [&node, stated_axis = op.integer("axis", 1)](StageBuilder& stage) -> BindResult {
    const Value* past = node.input(0);
    const Value* fresh = node.input(1);
    const Ints& shape = stage.shape(fresh);
    const int64_t rank = std::ssize(shape);
    const int64_t axis = normalize_axis(stated_axis, rank);
    if (stage.growing_axis(past) != axis || !stage.is_stage_input(past) || stage.growing_axis(fresh) ||
        stage.dtype(past) != DType::kFloat || element_count(shape) == 0)
      return not_applicable();
    const CacheSlots cache{.present = stage.new_result(), .rows = stage.shape(past)[axis], .grows = true};
    stage.continue_cache(past, cache.present);
    const Ints rows = {1, element_count(shape, 0, axis), shape[axis], element_count(shape, axis + 1, rank)};
    cache.append(stage, {stage.read(fresh), Strided::dense(rows)});
    return kBound;
  };
  return Lowering{.operands = {node.input(0), node.input(1)},
                  .bind = bind,
                  .any_type = true,
                  .takes_empty = true,
                  .takes_growing = true};
}

constexpr Rule kCacheRules[] = {{"Concat", lower_cache_concat}};

}  // namespace

Family cache_family() { return {kCacheRules}; }

}  // namespace nnferry::engine
