#include "engine/stage_builder.h"

#include <algorithm>
#include <bit>
#include <unordered_set>

#include "ops/apply.h"
#include "runtime/arena.h"

namespace nnferry::engine {
namespace {

using runtime::Slot;
using runtime::Step;
using Space = Slot::Space;

// No machine holds more, and below it no offset into an arena overflows.
constexpr int64_t kMaxElements = int64_t{1} << 40;

// The terms of an epilogue as bits, rising in the order in which kernels apply them.
enum Term : unsigned { kScale = 1, kShift = 2, kAddend = 4, kActivation = 8 };

unsigned terms_of(const Step& step) {
  const auto bit = [](const Slot& slot, unsigned term) { return slot.space == Space::kNone ? 0 : term; };
  const bool activates = step.activation.kind != kernels::Activation::Kind::kNone;
  return bit(step.scale, kScale) | bit(step.shift, kShift) | bit(step.addend, kAddend) |
         (activates ? kActivation : 0U);
}

// Whether the step has an epilogue, all of whose terms come before those of `next`.
bool has_room_for(const Step& step, const Step& next) {
  const bool convolves = std::holds_alternative<runtime::Convolve>(step.kernel) ||
                         std::holds_alternative<runtime::ConvolveDepthwise>(step.kernel);
  if (!convolves && !std::holds_alternative<runtime::Elementwise>(step.kernel)) return false;
  const unsigned taken = terms_of(step) | (convolves ? kScale : 0U);
  return taken < 1U << std::countr_zero(terms_of(next));
}

std::string op_names(const Operation& operation) {
  std::string names;
  for (const Node* node : operation.nodes) names += (names.empty() ? "" : "+") + node->op_type;
  return names;
}

}  // namespace

int64_t channel_axis(int64_t rank, Layout layout) { return layout == Layout::kChannelsLast ? 1 : rank - 1; }

int64_t channel_count(const Ints& shape, Layout layout) {
  return shape.empty() ? 1 : shape[channel_axis(std::ssize(shape), layout)];
}

Stage StageBuilder::build(const Program& program, size_t first, const ValueLookup& lookup) {
  StageBuilder builder(program.constants, lookup);
  std::vector<const Value*> results;
  std::unordered_set<const Value*> finished;
  size_t position = first;
  for (; position < program.operations.size() && builder.try_bind(program.operations[position]); ++position) {
    const Operation& operation = program.operations[position];
    results.push_back(operation.result());
    finished.insert(operation.last_uses.begin(), operation.last_uses.end());
  }
  std::erase_if(results, [&](const Value* value) { return finished.contains(value); });
  builder.export_results(results);
  builder.stage_.end = position;
  runtime::lay_out_arena(builder.stage_.plan);
  return std::move(builder.stage_);
}

bool StageBuilder::try_bind(const Operation& operation) {
  if (!operation.tuning) return false;
  operation_ = &operation;
  for (const Value* operand : operation.tuning->operands) {
    if (!admit(operand)) return false;
  }
  std::optional<Ints> shape = infer_result_shape();
  if (!shape) return false;
  result_shape_ = std::move(*shape);
  return operation.tuning->bind(*this);
}

// A value from outside becomes an input of the stage. False if no kernel can read it.
bool StageBuilder::admit(const Value* operand) {
  if (!operand) return false;
  if (bound_.contains(operand)) return true;
  const Tensor* tensor = floats_in(lookup_(operand));
  const Slot slot{Space::kInput, std::ssize(stage_.inputs)};
  stage_.inputs.push_back({operand, tensor ? std::optional(tensor->shape()) : std::nullopt});
  if (tensor) bound_[operand] = {tensor->shape(), Layout::kPlain, slot};
  return tensor != nullptr;
}

// Inference makes all the checks of a reference run. What it rejects is left to that run, so the errors of
// engine and interpreter are the same.
std::optional<Ints> StageBuilder::infer_result_shape() const {
  try {
    Fact previous;  // the result of the node before, in a chain of folded nodes
    for (const Node* node : operation_->nodes) {
      InputFacts facts(*node, constants_);
      for (size_t position = 0; position < node->inputs().size(); ++position) {
        const Value* input = node->input(position);
        if (!input || constants_.find(input)) continue;
        const bool is_operand = node == operation_->nodes.front();
        facts.set(position, is_operand ? Fact::tensor(DType::kFloat, shape_of(shape(input))) : previous);
      }
      previous = infer_node(*node, facts.all()).front();
    }
    std::optional<Ints> sizes = previous.sizes();
    const int64_t count = sizes ? element_count(*sizes) : 0;
    if (count > 0 && count <= kMaxElements && std::ssize(*sizes) <= kMaxRank) return sizes;
    return std::nullopt;
  } catch (const Error&) {
    return std::nullopt;
  }
}

Layout StageBuilder::common_layout() const {
  const auto is_channels_last = [&](const Value* operand) {
    return layout(operand) == Layout::kChannelsLast;
  };
  return std::ranges::any_of(operation_->tuning->operands, is_channels_last) ? Layout::kChannelsLast
                                                                             : Layout::kPlain;
}

bool StageBuilder::is_newer(const Value* a, const Value* b) const {
  return writer_of(bound_.at(a).slot) > writer_of(bound_.at(b).slot);
}

Slot StageBuilder::read(const Value* operand, Layout layout) {
  Bound& bound = bound_.at(operand);
  if (bound.layout == layout) return bound.slot;
  const int64_t images = bound.shape[0];
  const int64_t channels = bound.shape[1];
  const int64_t pixels = element_count(bound.shape) / images / channels;
  if (channels == 1 || pixels == 1) return bound.slot;
  if (!bound.transposed) {
    bound.transposed = new_buffer(bound.shape);
    const bool to_plain = layout == Layout::kPlain;
    const runtime::Transpose kernel{images, to_plain ? pixels : channels, to_plain ? channels : pixels};
    add({.kernel = kernel, .input = bound.slot, .output = *bound.transposed},
        {operand->name(), to_plain ? "(to channels first)" : "(to channels last)"});
  }
  return *bound.transposed;
}

Slot StageBuilder::constant(Weights weights) {
  if (!weights) return {};
  stage_.constants.push_back(std::move(weights));
  return {Space::kConstant, std::ssize(stage_.constants) - 1};
}

Slot StageBuilder::new_buffer(const Ints& shape) {
  stage_.plan.buffers.push_back({.size = element_count(shape)});
  writers_.emplace_back();
  return {Space::kArena, std::ssize(writers_) - 1};
}

Slot StageBuilder::new_result(Layout layout) {
  const Slot slot = new_buffer(result_shape_);
  bound_[operation_->result()] = {result_shape_, layout, slot};
  return slot;
}

void StageBuilder::add(const Step& step) {
  add(step, {display_name(*operation_->nodes.front()), op_names(*operation_)});
}

void StageBuilder::add(const Step& step, Stage::Label label) {
  writers_[step.output.index] = std::ssize(stage_.plan.steps);
  stage_.plan.steps.push_back(step);
  stage_.labels.push_back(std::move(label));
}

// -1 for what exists before the first step.
int64_t StageBuilder::writer_of(const Slot& slot) const {
  return slot.space == Space::kArena ? writers_[slot.index] : -1;
}

void StageBuilder::alias(const Value* operand, Layout layout) {
  const Slot slot = read(operand, layout);
  bound_[operation_->result()] = {.shape = result_shape_, .layout = layout, .slot = slot, .is_alias = true};
}

void StageBuilder::apply_epilogue(const Value* operand, Layout layout, Step terms) {
  if (try_fuse(operand, layout, terms)) return;
  const int64_t channels = channel_count(result_shape_, layout);
  terms.kernel = runtime::Elementwise{element_count(result_shape_) / channels, channels};
  terms.input = read(operand, layout);
  terms.output = new_result(layout);
  add(terms);
}

bool StageBuilder::try_fuse(const Value* operand, Layout layout, const Step& terms) {
  const Bound bound = bound_.at(operand);
  const int64_t writer = writer_of(bound.slot);
  // The operand's memory is about to hold the result instead, so nothing else may need it.
  if (!sole_user(*operand) || bound.is_alias || bound.layout != layout) return false;
  if (writer <= writer_of(terms.addend)) return false;
  Step& step = stage_.plan.steps[writer];
  if (!has_room_for(step, terms)) return false;

  const unsigned added = terms_of(terms);
  if (added & kShift) step.shift = terms.shift;
  if (added & kAddend) step.addend = terms.addend;
  step.activation = terms.activation;
  step.slopes = terms.slopes;
  stage_.labels[writer].op += "+" + op_names(*operation_);
  bound_[operation_->result()] = bound;
  return true;
}

// What outlives the stage is written straight into an output, not into the arena.
void StageBuilder::export_results(const std::vector<const Value*>& values) {
  std::unordered_map<int64_t, Slot> outputs;  // by the buffer that each replaces
  const auto redirect = [&](Slot& slot) {
    if (slot.space == Space::kArena && outputs.contains(slot.index)) slot = outputs.at(slot.index);
  };
  for (const Value* value : values) {
    Slot slot = read(value, Layout::kPlain);
    if (slot.space == Space::kArena && !outputs.contains(slot.index)) {
      outputs[slot.index] = {Space::kOutput, std::ssize(stage_.output_sizes)};
      stage_.output_sizes.push_back(stage_.plan.buffers[slot.index].size);
    }
    redirect(slot);
    stage_.results.push_back({value, shape(value), slot});
  }
  for (Step& step : stage_.plan.steps) {
    for (Slot* slot : {&step.input, &step.output, &step.addend}) redirect(*slot);
  }
}

}  // namespace nnferry::engine
