#include "engine/bind/stage_builder.h"

#include <algorithm>
#include <bit>

#include "runtime/steps/elementwise/elementwise.h"
#include "runtime/steps/movement/layout.h"
#include "runtime/steps/reference.h"

namespace nnferry::engine {
namespace {

using runtime::Epilogue;
using runtime::Slot;
using runtime::Step;
using Space = Slot::Space;

unsigned terms_of(const Epilogue& terms) {
  const auto bit = [](const Slot& slot, unsigned term) { return slot ? term : 0; };
  const bool activates = terms.activation.kind != kernels::Activation::Kind::kNone;
  return bit(terms.scale, runtime::kScale) | bit(terms.shift, runtime::kShift) |
         bit(terms.addend, runtime::kAddend) | (activates ? runtime::kActivation : 0U);
}

// Whether the step's kernel supports the terms of `next`, and applies them after those that it already has.
bool has_room_for(const Step& step, const Epilogue& next) {
  const unsigned added = terms_of(next);
  return added != 0 && (added & ~step.kernel.describe().epilogue_terms) == 0 &&
         terms_of(step.epilogue) < 1U << std::countr_zero(added);
}

std::string op_names(const Operation& operation, const Constants& constants) {
  std::string names;
  for (const Node* node : operation.nodes) {
    if (operation.is_group() && constants.known_when_binding(node->output())) continue;
    names += (names.empty() ? "" : "+") + node->op_type;
  }
  return names;
}

int64_t byte_size(DType dtype, const Ints& shape) { return element_count(shape) * byte_width(dtype); }

}  // namespace

int64_t channel_axis(int64_t rank, Layout layout) { return layout == Layout::kChannelsLast ? 1 : rank - 1; }

int64_t channel_count(const Ints& shape, Layout layout) {
  return shape.empty() ? 1 : shape[channel_axis(std::ssize(shape), layout)];
}

const Tensor* StageBuilder::known(const Value* value) const {
  if (constants_.find_deferred(value)) return &constants_.find(value)->tensor();
  const auto entry = bound_.find(value);
  return entry != bound_.end() && entry->second.known ? &*entry->second.known : nullptr;
}

Layout StageBuilder::common_layout() const {
  const auto is_channels_last = [&](const Value* operand) {
    return layout(operand) == Layout::kChannelsLast;
  };
  return std::ranges::any_of(lowering_->operands, is_channels_last) ? Layout::kChannelsLast : Layout::kPlain;
}

bool StageBuilder::is_newer(const Value* a, const Value* b) const {
  return writer_of(bound(a).slot) > writer_of(bound(b).slot);
}

Slot StageBuilder::read(const Value* operand, Layout layout) {
  Bound& entry = bound_.at(operand);
  if (entry.expression) compute_expression(operand);
  if (entry.view) copy_view(operand, layout);
  if (!entry.slot) entry.slot = constant(*known(operand));
  if (entry.layout == layout) return entry.slot;
  const int64_t images = entry.shape[0];
  const int64_t channels = entry.shape[1];
  const int64_t pixels = element_count(entry.shape) / images / channels;
  if (channels == 1 || pixels == 1) return entry.slot;
  if (!entry.transposed) {
    entry.transposed = new_buffer(byte_size(entry.dtype, entry.shape));
    const bool to_plain = layout == Layout::kPlain;
    const runtime::Transpose kernel{images, to_plain ? pixels : channels, to_plain ? channels : pixels,
                                    byte_width(entry.dtype)};
    add({kernel, {entry.slot}, {entry.transposed}},
        {operand->name(), to_plain ? "(to channels first)" : "(to channels last)"});
  }
  return entry.transposed;
}

Slot StageBuilder::constant(Weights weights) {
  if (!weights) return {};
  if (weights.use_count() == 1) stage_.computed_bytes += weights->size() * int64_t{sizeof(float)};
  stage_.constants.push_back(weights->data());
  stage_.constant_sizes.push_back(weights->size() * int64_t{sizeof(float)});
  stage_.owners.push_back(std::move(weights));
  return {Space::kConstant, std::ssize(stage_.constants) - 1};
}

Slot StageBuilder::constant(const Tensor& tensor) {
  stage_.constants.push_back(tensor.bytes().data());
  stage_.constant_sizes.push_back(std::ssize(tensor.bytes()));
  stage_.owners.push_back(std::make_shared<const Tensor>(tensor));
  return {Space::kConstant, std::ssize(stage_.constants) - 1};
}

Slot StageBuilder::constant(LazyWeights weights) {
  stage_.lazy.push_back({std::move(weights)});
  return {Space::kLazy, std::ssize(stage_.lazy) - 1};
}

Slot StageBuilder::new_buffer(int64_t bytes) {
  stage_.plan.buffers.push_back({.size = std::max<int64_t>(bytes, 1)});
  usage_.emplace_back();
  return {Space::kArena, std::ssize(usage_) - 1};
}

Slot StageBuilder::new_result(const Value* result, Layout layout) {
  Bound& entry = bound_.at(result);
  entry.layout = layout;
  entry.slot = new_buffer(byte_size(entry.dtype, entry.shape));
  return entry.slot;
}

void StageBuilder::place_result(const Value* result, Slot slot, Layout layout) {
  Bound& entry = bound_.at(result);
  entry.layout = layout;
  entry.slot = slot;
  entry.is_alias = true;
}

void StageBuilder::add(Step step) {
  add(std::move(step), {display_name(*operation_->nodes.front()), op_names(*operation_, constants_),
                        operation_->nodes.front()});
}

void StageBuilder::add(Step step, Stage::Label label) {
  for (const Slot& slot : step.writes) {
    if (!slot) continue;
    ++usage_[slot.index].writers;
    usage_[slot.index].last_writer = std::ssize(stage_.plan.steps);
  }
  for (const Slot& slot : step.reads) {
    if (slot.space == Space::kArena) usage_[slot.index].is_read = true;
  }
  stage_.plan.steps.push_back(std::move(step));
  stage_.labels.push_back(std::move(label));
}

// -1 for what exists before the first step.
int64_t StageBuilder::writer_of(const Slot& slot) const {
  return slot.space == Space::kArena ? usage_[slot.index].last_writer : -1;
}

Step* StageBuilder::sole_writer(const Value* operand, Layout layout) {
  const Bound& entry = bound(operand);
  const auto is_inside = [&](const Use& use) { return std::ranges::count(operation_->nodes, use.node) > 0; };
  const bool only_in_group =
      operation_->is_group() && !operand->is_output() && std::ranges::all_of(operand->uses(), is_inside);
  if (!(sole_data_user(*operand) || only_in_group) || entry.is_alias || entry.layout != layout)
    return nullptr;
  if (entry.slot.space != Space::kArena) return nullptr;
  const Usage& usage = usage_[entry.slot.index];
  if (usage.writers != 1 || usage.is_read) return nullptr;
  Step& step = stage_.plan.steps[writer_of(entry.slot)];
  return step.writes.front() == entry.slot && !step.kernel.as<runtime::Reference>() ? &step : nullptr;
}

void StageBuilder::apply_epilogue(const Value* operand, Layout layout, const Epilogue& terms) {
  if (try_fuse(operand, layout, terms)) return;
  const int64_t channels = channel_count(result_shape(), layout);
  add({runtime::Elementwise{element_count(result_shape()) / channels, channels},
       {read(operand, layout)},
       {new_result(layout)},
       terms});
}

bool StageBuilder::try_fuse(const Value* operand, Layout layout, const Epilogue& terms) {
  if (!fuse_into_writer(operand, layout, terms)) return false;
  take_over(operand);
  return true;
}

Slot StageBuilder::fuse_into_writer(const Value* operand, Layout layout, const Epilogue& terms) {
  Step* step = sole_writer(operand, layout);
  const int64_t writer = writer_of(bound(operand).slot);
  if (!step || writer <= writer_of(terms.addend) || !has_room_for(*step, terms)) return {};
  if (terms.scale) step->epilogue.scale = terms.scale;
  if (terms.shift) step->epilogue.shift = terms.shift;
  if (terms.addend) step->epilogue.addend = terms.addend;
  step->epilogue.activation = terms.activation;
  step->epilogue.slopes = terms.slopes;
  return bound(operand).slot;
}

void StageBuilder::take_over(const Value* operand) {
  const Bound& written = bound(operand);
  stage_.labels[writer_of(written.slot)].op += "+" + op_names(*operation_, constants_);
  Bound& entry = bound_.at(result());
  entry.layout = written.layout;
  entry.slot = written.slot;
  if (entry.dtype != written.dtype)
    stage_.plan.buffers[entry.slot.index].size = byte_size(entry.dtype, entry.shape);
}

// What outlives the stage is written straight into an output, not into the arena.
void StageBuilder::export_results(const std::vector<const Value*>& values) {
  std::unordered_map<int64_t, int64_t> outputs;  // by the buffer that each replaces
  const auto redirect = [&](Slot& slot) {
    if (slot.space == Space::kArena && outputs.contains(slot.index)) {
      slot = {Space::kOutput, outputs.at(slot.index), slot.offset};
    }
  };
  const auto make_output = [&](Slot& slot) {
    if (slot.space == Space::kArena && !outputs.contains(slot.index)) {
      outputs[slot.index] = std::ssize(stage_.output_sizes);
      stage_.output_sizes.push_back(stage_.plan.buffers[slot.index].size);
    }
    redirect(slot);
  };
  for (const Value* value : values) {
    Slot slot = known(value) ? Slot{} : read(value, Layout::kPlain);
    make_output(slot);
    stage_.results.push_back({program_.registers.at(value), dtype(value), shape(value),
                              byte_size(dtype(value), shape(value)), slot, bound(value).known,
                              growing_axis(value)});
  }
  if (stage_.growth) {
    for (Stage::Cache& cache : stage_.growth->caches) make_output(cache.present);
  }
  for (Step& step : stage_.plan.steps) step.for_each_slot(redirect);
}

}  // namespace nnferry::engine
