#include "compiler/plan/plan_writer.h"

#include <algorithm>
#include <utility>

#include "base/interrupt.h"
#include "runtime/steps/control/control.h"
#include "runtime/steps/conv/image_convolution.h"
#include "runtime/steps/elementwise/formula.h"
#include "runtime/steps/gemm/compact.h"
#include "runtime/steps/gemm/recurrence.h"
#include "runtime/steps/movement/indexing.h"
#include "runtime/steps/movement/rows.h"
#include "runtime/steps/reference.h"

namespace nnferry::compiler {
namespace {

bool has_only_empty_results(const Node& node) {
  return std::ranges::all_of(node.outputs(), [](const Value* output) {
    return output == nullptr || (output->fact.sizes() && element_count(*output->fact.sizes()) == 0);
  });
}

bool can_fail(const runtime::Kernel& kernel) {
  using namespace runtime;
  return kernel.is<GatherRows>() || kernel.is<GatherBlocks>() || kernel.is<GatherIndexed>() ||
         kernel.is<ScatterIndexed>() || kernel.is<EvaluateIntegers>() || kernel.is<Recur>();
}

}  // namespace

int64_t PlanWriter::add(runtime::Step step) {
  plan.steps.push_back(std::move(step));
  return next_step() - 1;
}

runtime::Slot PlanWriter::new_buffer(int64_t bytes) {
  plan.buffers.push_back({.size = std::max<int64_t>(bytes, 1)});
  return {runtime::Slot::Space::kArena, std::ssize(plan.buffers) - 1};
}

Located PlanWriter::buffer(DType dtype, const Ints& shape) {
  Located located = {.like = Tensor::zeros(dtype, shape)};
  located.slot = new_buffer(located.bytes());
  return located;
}

void PlanWriter::copy(const Located& from, runtime::Slot to) {
  if (from.bytes() > 0 && from.slot != to) add({runtime::CopyBytes{from.bytes()}, {from.slot}, {to}});
}

void PlanWriter::clear(const Located& buffer) { copy({.like = buffer.like}, buffer.slot); }

std::vector<Located> PlanWriter::add_stage(const engine::Stage& stage, const std::vector<Located>& inputs,
                                           const CountOf& count_of) {
  using Space = runtime::Slot::Space;
  const int64_t first_buffer = std::ssize(plan.buffers);
  for (const runtime::ArenaBuffer& own : stage.plan.buffers) new_buffer(own.size);
  const int64_t first_output = std::ssize(plan.buffers);
  for (const int64_t size : stage.output_sizes) new_buffer(size);

  const auto bytes_at = [](const void* data, int64_t size) {
    return std::string_view(static_cast<const char*>(data), size);
  };
  const auto start_of = [&](const runtime::Slot& slot) -> runtime::Slot {
    const int64_t index = slot.index;
    if (slot.space == Space::kArena) return {Space::kArena, first_buffer + index};
    if (slot.space == Space::kOutput) return {Space::kArena, first_output + index};
    if (slot.space == Space::kInput) return inputs[index].slot;
    if (slot.space == Space::kConstant)
      return constants_.add(bytes_at(stage.constants[index], stage.constant_sizes[index]),
                            stage.owners[index]);
    const runtime::Weights& packed = stage.lazy[index].weights->get();
    return constants_.add(bytes_at(packed->data(), packed->size() * int64_t{sizeof(float)}), packed);
  };
  const auto relocate = [&](runtime::Slot& slot) {
    if (slot) slot = start_of(slot).advanced<char>(slot.offset);
  };

  for (size_t position = 0; position < stage.plan.steps.size(); ++position) {
    poll_interrupt();
    runtime::Step step = stage.plan.steps[position];
    if (step.kernel.is<runtime::Reference>()) {
      const Node& node = *stage.labels[position].source;
      if (!has_only_empty_results(node))
        obstacles.push_back({&node, engine::explain(node, stage.labels[position].declines)});
      continue;
    }
    // The library transforms Winograd's weights itself; see link.h.
    const auto* convolution = step.kernel.as<runtime::ConvolveImage>();
    if (convolution && convolution->winograd_side != 0) step.reads[runtime::ConvolveImage::kPacked] = {};
    step.for_each_slot(relocate);
    // If no row is true, the padding may hold anything. So such a step is the body of a loop over no rows.
    const Node* source = stage.labels[position].source;
    const std::optional<Count> count =
        source != nullptr && can_fail(step.kernel) ? count_of(*source) : std::nullopt;
    if (count && count->repeats_first_row)
      add({runtime::EnterIteration{next_step() + 2},
           {constant(Tensor::scalar(int64_t{0})).slot, count->slot, {}}});
    add(std::move(step));
  }

  std::vector<Located> results;
  for (const engine::Stage::Result& result : stage.results) {
    const Located* source = result.slot.space == Space::kInput ? &inputs[result.slot.index] : nullptr;
    if (result.known) {
      results.push_back(constant(*result.known));
    } else if (source && source->is_known && source->like.dtype() == result.dtype &&
               source->bytes() == result.size) {
      results.push_back(constant(source->like.reshaped(result.shape)));
    } else {
      results.push_back({result.slot, Tensor::zeros(result.dtype, result.shape)});
      relocate(results.back().slot);
    }
  }
  return results;
}

}  // namespace nnferry::compiler
