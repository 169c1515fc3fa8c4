// The part of StageBuilder that binds one stage for a range of lengths. Lowerings see each growing tensor at
// its longest, so its strides are the same in every run, and steps leave out the run's spare rows.

#include <algorithm>

#include "base/budget.h"
#include "engine/bind/length_analysis.h"
#include "engine/bind/stage_builder.h"

namespace nnferry::engine {
namespace {

using Role = LengthAnalysis::Role;
using SlotSpace = runtime::Slot::Space;

// The registers that steps read or that results are views of. The other inputs are marked as no tensors.
std::unordered_set<Register> keep_used_inputs(Stage& stage) {
  std::unordered_set<Register> used;
  const auto note = [&](const runtime::Slot& slot) {
    if (slot.space == SlotSpace::kInput) used.insert(stage.inputs[slot.index].index);
  };
  for (runtime::Step& step : stage.plan.steps) step.for_each_slot(note);
  for (const Stage::Result& result : stage.results) note(result.slot);
  for (Stage::Input& input : stage.inputs) {
    if (!used.contains(input.index)) input.dtype = DType::kUnknown;
  }
  return used;
}

void place_caches(Stage& stage) {
  constexpr int64_t kAlignment = kernels::kFloatsPerCacheLine * sizeof(float);
  Stage::Growth& growth = *stage.growth;
  growth.cache_of_output.resize(stage.output_sizes.size());
  for (size_t position = 0; position < growth.caches.size(); ++position) {
    Stage::Cache& cache = growth.caches[position];
    growth.cache_of_output[cache.present.index] = position;
    cache.offset = growth.cache_bytes;
    growth.cache_bytes += kernels::round_up(stage.output_sizes[cache.present.index], kAlignment);
  }
}

// Whether the result is fixed, or is a cache with the same rows.
bool can_leave(const Stage& stage, const Stage::Result& result) {
  if (!result.growing_axis) return true;
  if (result.slot.space != SlotSpace::kOutput || result.slot.offset != 0) return false;
  const Stage::Cache* cache = stage.cache_in(result.slot.index);
  return cache && element_count(result.shape, 0, *result.growing_axis) == cache->blocks &&
         result.size == cache->blocks * cache->pitch();
}

}  // namespace

std::optional<Stage> StageBuilder::build_growing(const Program& program, size_t first, Registers values,
                                                 const Stage& earlier, const Stage::Growth& growth) try {
  const LengthAnalysis lengths(program, first, growth);
  StageBuilder builder(program, values);
  builder.lengths_ = &lengths;
  builder.stage_.growth = growth;
  Stage stage = builder.bind_from(first);
  if (stage.end != program.operations.size()) return std::nullopt;
  place_caches(stage);
  if (!std::ranges::all_of(stage.results, [&](const auto& result) { return can_leave(stage, result); }))
    return std::nullopt;
  // A past and a present may both be alive, and each may be joined into a dense tensor.
  if (!has_memory_for(times(4, stage.growth->cache_bytes) + times(stage.plan.arena_size)))
    return std::nullopt;

  std::unordered_set<Register> needed = keep_used_inputs(stage);
  for (const Stage::Cache& cache : stage.growth->caches) needed.insert(cache.past);
  std::unordered_set<Register> outputs;
  for (const Program::Output& output : program.outputs) outputs.insert(output.index);
  needed.insert(outputs.begin(), outputs.end());
  for (const Stage::Result& result : stage.results) needed.erase(result.index);
  stage.growth->prelude = lengths.prelude(std::move(needed));
  stage.released = earlier.released;
  for (const Stage::Early& early : stage.growth->prelude) {
    for (const Register index : early.operation ? early.operation->outputs : std::vector{early.index}) {
      if (!outputs.contains(index)) stage.released.push_back(index);
    }
  }
  return stage;
} catch (const Error&) {
  return std::nullopt;  // no proof for these lengths, so each is bound by itself
}

std::optional<int64_t> StageBuilder::growing_axis(const Value* value) const {
  return lengths_ ? lengths_->growing_axis(value) : std::nullopt;
}

bool StageBuilder::is_stage_input(const Value* value) const {
  const Bound& entry = bound(value);
  return entry.slot.space == SlotSpace::kInput && !entry.is_alias;
}

void StageBuilder::continue_cache(const Value* past, runtime::Slot present, const Value* last_keys) {
  const auto register_of = [&](const Value* input) { return stage_.inputs[bound(input).slot.index].index; };
  const Ints& sizes = shape(past);
  const int64_t axis = growing_axis(past).value();
  Stage::Cache cache{.past = register_of(past),
                     .present = present,
                     .last_keys = last_keys ? register_of(last_keys) : kOmitted,
                     .blocks = element_count(sizes, 0, axis),
                     .row_bytes = element_count(sizes, axis + 1, std::ssize(sizes)) * byte_width(dtype(past)),
                     .past_rows = sizes[axis]};
  cache.present_rows = stage_.plan.buffers[present.index].size / (cache.blocks * cache.row_bytes);
  if (last_keys) cache.fresh_rows = result_shape()[1];
  stage_.growth->caches.push_back(cache);
}

bool StageBuilder::is_early(const Node* node) const {
  return lengths_ && node && lengths_->role(*node) == Role::kEarly;
}

bool StageBuilder::reads_length(const Node& node) const {
  return lengths_ && lengths_->role(node) == Role::kGrowing;
}

bool StageBuilder::has_growing_tensor() const {
  const auto grows = [&](const Value* value) { return growing_axis(value).has_value(); };
  return std::ranges::any_of(operation_->nodes, [&](const Node* node) {
    return reads_length(*node) &&
           (std::ranges::any_of(node->inputs(), grows) || std::ranges::any_of(node->outputs(), grows));
  });
}

// For an input of the stage or an early value. Neither is known, unless it is the same for all lengths.
StageBuilder::Bound StageBuilder::enter_from_analysis(const Value* value) {
  if (const Value* original = lengths_->original(value); original != value) return *register_input(original);
  LengthAnalysis::Sizes sizes = lengths_->sizes_of(value);
  Bound entry{sizes.dtype, sizes.shape, std::move(sizes.constant)};
  if (entry.known) return entry;
  entry.slot = {SlotSpace::kInput, std::ssize(stage_.inputs)};
  stage_.inputs.push_back(
      {program_.registers.at(value), sizes.dtype, std::move(sizes.shape), std::nullopt, sizes.growing_axis});
  return entry;
}

void StageBuilder::infer_from_analysis(const Node& node) {
  for (const Value* input : node.inputs()) register_input(input);
  for (const Value* output : node.outputs()) {
    if (!output) continue;
    LengthAnalysis::Sizes sizes = lengths_->sizes_of(output);
    require(has_memory_for(times(element_count(sizes.shape))), "a result is too large");
    bound_[output] = {sizes.dtype, std::move(sizes.shape)};
  }
}

}  // namespace nnferry::engine
