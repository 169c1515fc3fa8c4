// The C interface of a compiled model. Linking replaces "nnferry" in these names by the model's own.

#include <pthread.h>
#include <sys/mman.h>

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <new>

#include "runtime/standalone/executable.h"
#include "runtime/standalone/instance.h"

// The image defines these.
extern "C" const nnferry::runtime::Executable nnferry_executable;
extern "C" void* const nnferry_constants[nnferry::runtime::kConstantBlocks];

namespace nnferry::kernels {

Processor running_processor() { return nnferry_executable.processor; }
Processor planned_processor() { return nnferry_executable.processor; }

}  // namespace nnferry::kernels

namespace nnferry::runtime {
namespace {

constexpr size_t kArenaAlignment = kernels::kFloatsPerCacheLine * sizeof(float);

struct Instance {
  ThreadPool pool;
  std::byte* arena = nullptr;
  void* own_arena = nullptr;
  const Variant* last_variant = nullptr;  // null unless the last run succeeded
  char message[GuardedMemory::kMessageBytes] = {};

  // The counts of the last run's outputs follow this object in its memory.
  int64_t* counts() { return reinterpret_cast<int64_t*>(this + 1); }
};

std::byte* aligned_up(void* address, size_t alignment) {
  return static_cast<std::byte*>(address) + -reinterpret_cast<uintptr_t>(address) % alignment;
}

// Without huge pages, streaming through a large buffer stalls on TLB misses.
void ask_for_huge_pages(void* memory, int64_t bytes) {
  std::byte* first = aligned_up(memory, kernels::kHugePageBytes);
  const int64_t pages = (bytes - (first - static_cast<std::byte*>(memory))) / kernels::kHugePageBytes;
  if (pages > 0) madvise(first, pages * kernels::kHugePageBytes, MADV_HUGEPAGE);
}

GuardedMemory memory_for(const Plan& plan, Instance& instance, std::span<const void* const> inputs,
                         std::span<void* const> outputs) {
  GuardedMemory memory;  // NOLINT(cppcoreguidelines-pro-type-member-init): setjmp fills the rest
  static_cast<Memory&>(memory) = {.arena = instance.arena,
                                  .buffers = plan.buffers,
                                  .inputs = inputs,
                                  .outputs = outputs,
                                  .constants = {&nnferry_constants[0], kConstantBlocks},
                                  .task_scratch = instance.arena + plan.arena_size,
                                  .task_scratch_size = plan.task_scratch};
  memory.message = instance.message;
  return memory;
}

void prepare_weights() {
  ask_for_huge_pages(nnferry_constants[kPreparedWeights], nnferry_executable.prepared_bytes);
  Instance instance = {ThreadPool(1)};
  GuardedMemory memory =
      memory_for(nnferry_executable.setup, instance, {}, {&nnferry_constants[kPreparedWeights], 1});
  run_steps(nnferry_executable.setup, memory, instance.pool);
}

pthread_once_t weights_are_prepared = PTHREAD_ONCE_INIT;

const Variant* variant_for(const int64_t* sizes) {
  for (const Variant& variant : nnferry_executable.variants) {
    if (variant.sizes.empty() || (sizes && std::equal(variant.sizes.begin(), variant.sizes.end(), sizes)))
      return &variant;
  }
  return nullptr;
}

// Steps write outputs while they still read inputs, so shared memory would give wrong numbers.
const char* fault_of_buffers(const Variant& variant, const void* const* inputs, void* const* outputs) {
  const auto overlaps = [&](size_t output, const void* other, int64_t other_bytes) {
    const auto own = reinterpret_cast<intptr_t>(outputs[output]);
    const auto theirs = reinterpret_cast<intptr_t>(other);
    return std::max(own, theirs) < std::min(own + variant.outputs[output].bytes, theirs + other_bytes);
  };
  for (size_t input = 0; input < variant.inputs.size(); ++input) {
    if (!inputs || (!inputs[input] && variant.inputs[input].bytes > 0)) return "an input is NULL";
  }
  for (size_t output = 0; output < variant.outputs.size(); ++output) {
    if (!outputs || (!outputs[output] && variant.outputs[output].bytes > 0)) return "an output is NULL";
    for (size_t input = 0; input < variant.inputs.size(); ++input) {
      if (overlaps(output, inputs[input], variant.inputs[input].bytes)) return "an output overlaps an input";
    }
    for (size_t other = 0; other < output; ++other) {
      if (overlaps(output, outputs[other], variant.outputs[other].bytes)) return "two outputs overlap";
    }
  }
  return nullptr;
}

int refuse_run(Instance& instance, Status status, const char* why) {
  std::snprintf(instance.message, sizeof instance.message, "%s", why);
  return status;
}

int copy_shape(const Variant* variant, std::vector<PortLayout> Variant::*ports, int index, int64_t* shape) {
  if (!variant || index < 0 || index >= std::ssize(variant->*ports)) return -1;
  const std::vector<int64_t>& own = (variant->*ports)[index].shape;
  if (shape) std::ranges::copy(own, shape);
  return static_cast<int>(own.size());
}

}  // namespace

#pragma GCC visibility push(default)
extern "C" {

size_t nnferry_arena_bytes(int threads) {
  return nnferry_executable.arena_size + ThreadPool(threads).threads() * nnferry_executable.task_scratch +
         kArenaAlignment;
}

void* nnferry_create_in(int threads, void* arena, size_t bytes) {
  if (!kernels::can_run(nnferry_executable.processor) || !arena) return nullptr;
  threads = ThreadPool(threads).threads();
  if (bytes < nnferry_arena_bytes(threads)) return nullptr;
  void* memory =
      std::malloc(sizeof(Instance) + nnferry_executable.variants.front().outputs.size() * sizeof(int64_t));
  if (!memory) return nullptr;
  pthread_once(&weights_are_prepared, prepare_weights);
  auto* instance = new (memory) Instance{ThreadPool(threads), aligned_up(arena, kArenaAlignment)};
  instance->pool.start();
  return instance;
}

void* nnferry_create(int threads) {
  const size_t bytes = nnferry_arena_bytes(threads);
  void* arena = std::malloc(bytes);
  auto* instance = static_cast<Instance*>(nnferry_create_in(threads, arena, bytes));
  if (!instance) {
    std::free(arena);
    return nullptr;
  }
  ask_for_huge_pages(arena, static_cast<int64_t>(bytes));
  instance->own_arena = arena;
  return instance;
}

void nnferry_destroy(void* model) {
  auto* instance = static_cast<Instance*>(model);
  if (!instance) return;
  std::free(instance->own_arena);
  instance->~Instance();
  std::free(instance);
}

int nnferry_run(void* model, const int64_t* sizes, const void* const* inputs, void* const* outputs) {
  if (!model) return kBadBuffers;
  Instance& instance = *static_cast<Instance*>(model);
  instance.last_variant = nullptr;
  instance.message[0] = 0;
  const Variant* variant = variant_for(sizes);
  if (!variant) return refuse_run(instance, kUnknownSizes, "the model was not compiled for these sizes");
  if (const char* fault = fault_of_buffers(*variant, inputs, outputs))
    return refuse_run(instance, kBadBuffers, fault);

  GuardedMemory memory = memory_for(variant->plan, instance, {inputs, variant->inputs.size()},
                                    {outputs, variant->outputs.size()});
  if (!run_steps(variant->plan, memory, instance.pool)) return kBadInput;
  for (size_t output = 0; output < variant->outputs.size(); ++output) {
    if (const Slot& count = variant->outputs[output].count)
      instance.counts()[output] = *reinterpret_cast<const int64_t*>(
          instance.arena + variant->plan.buffers[count.index].offset + count.offset);
  }
  instance.last_variant = variant;
  return kDone;
}

const char* nnferry_error(void* model) {
  return model ? static_cast<Instance*>(model)->message : "the model is NULL";
}

int nnferry_input_shape(const int64_t* sizes, int index, int64_t* shape) {
  return copy_shape(variant_for(sizes), &Variant::inputs, index, shape);
}

int nnferry_output_shape(const int64_t* sizes, int index, int64_t* shape) {
  return copy_shape(variant_for(sizes), &Variant::outputs, index, shape);
}

int nnferry_result_shape(void* model, int index, int64_t* shape) {
  auto* instance = static_cast<Instance*>(model);
  const int rank = copy_shape(instance ? instance->last_variant : nullptr, &Variant::outputs, index, shape);
  if (rank < 0 || !shape) return rank;
  if (const int64_t axis = instance->last_variant->outputs[index].counted_axis; axis >= 0)
    shape[axis] = instance->counts()[index];
  return rank;
}

}  // extern "C"
#pragma GCC visibility pop

}  // namespace nnferry::runtime
