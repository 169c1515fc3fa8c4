#pragma once

// A compiled model, as plain data. `nnferry compile` writes its image into the library, and interface.cpp
// runs it with the same steps as a session does.

#include <cstdint>
#include <vector>

#include "kernels/simd/processor.h"
#include "runtime/plan.h"

namespace nnferry::runtime {

struct PortLayout {
  std::vector<int64_t> shape;  // at its bound
  int64_t bytes = 0;
  int64_t counted_axis = -1;  // the axis whose size the data decides, if any
  Slot count;                 // that size, in the arena
};

// The model for one choice of its free sizes.
struct Variant {
  std::vector<int64_t> sizes;
  std::vector<PortLayout> inputs;
  std::vector<PortLayout> outputs;
  Plan plan;
};

// The slots of constants have one of these as their index.
enum ConstantBlock : int64_t { kStoredWeights, kPreparedWeights, kConstantBlocks };

struct Executable {
  kernels::Processor processor;
  // Runs once in a process. Its only output is the prepared weights: those that packing makes much larger.
  Plan setup;
  int64_t prepared_bytes = 0;
  std::vector<Variant> variants;
  // The most that any variant needs.
  int64_t arena_size = 0;
  int64_t task_scratch = 0;
};

// As the header of a compiled model lists them.
enum Status : int { kDone, kUnknownSizes, kBadBuffers, kBadInput };

}  // namespace nnferry::runtime
