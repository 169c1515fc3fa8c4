#pragma once

#include <cstdint>
#include <vector>

#include "kernels/elementwise/elementwise.h"
#include "runtime/kernel.h"

// A plan is plain data: no addresses, no graph, and nothing that depends on the number of threads.
namespace nnferry::runtime {

// Where elements of any fixed width lie during a run.
struct Slot {
  enum class Space { kNone, kArena, kInput, kOutput, kConstant, kLazy };
  Space space = Space::kNone;
  int64_t index = 0;   // among the buffers of that space
  int64_t offset = 0;  // bytes into the buffer

  explicit operator bool() const { return space != Space::kNone; }
  bool operator==(const Slot&) const = default;

  template <class T = float>
  Slot advanced(int64_t elements) const {
    return {space, index, offset + elements * static_cast<int64_t>(sizeof(T))};
  }
};

// See kernels::Epilogue.
struct Epilogue {
  Slot scale;
  Slot shift;
  Slot addend;
  Slot slopes;
  kernels::Activation activation;
};

struct Step {
  Kernel kernel;
  std::vector<Slot> reads;
  std::vector<Slot> writes;  // results, and scratch memory that the tasks share
  Epilogue epilogue;
  int64_t task_scratch = 0;  // bytes that each task has to itself

  template <class Visit>
  void for_each_slot(const Visit& visit) {
    for (Slot& slot : reads) visit(slot);
    for (Slot& slot : writes) visit(slot);
    for (Slot* slot : {&epilogue.scale, &epilogue.shift, &epilogue.addend, &epilogue.slopes}) visit(*slot);
  }
};

// In bytes.
struct ArenaBuffer {
  int64_t size = 0;
  int64_t offset = 0;
};

struct Plan {
  std::vector<Step> steps;
  std::vector<ArenaBuffer> buffers;
  int64_t arena_size = 0;
  int64_t task_scratch = 0;  // the most that any step asks for
};

}  // namespace nnferry::runtime
