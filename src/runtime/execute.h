#pragma once

#include <span>

#include "runtime/plan.h"
#include "runtime/thread_pool.h"

namespace nnferry::runtime {

// What the slots of a plan stand for in one run.
struct Memory {
  float* arena;
  std::span<const ArenaBuffer> buffers;
  std::span<const float* const> inputs;
  std::span<float* const> outputs;
  std::span<const float* const> constants;
};

// Cuts the step into tasks for the pool. Allocates nothing.
void execute(const Step& step, const Memory& memory, ThreadPool& pool);

}  // namespace nnferry::runtime
