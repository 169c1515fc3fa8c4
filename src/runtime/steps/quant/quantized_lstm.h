#pragma once

#include <array>
#include <cstdint>

#include "kernels/gemm/recurrence.h"
#include "kernels/integer/integer_product.h"
#include "runtime/kernel.h"

namespace nnferry::runtime {

// DynamicQuantizeLSTM. It quantizes the input of all time steps at once, and the state of the whole batch at
// each step, and multiplies them as integers.
struct RecurQuantized {
  // The packed weights, their scales for each gate and the bias follow each other for the two directions. The
  // last three may be empty.
  enum Read {
    kInput,
    kInputWeights,
    kInputScales,
    kStateWeights,
    kStateScales,
    kBias,
    kLengths,
    kInitialH,
    kInitialC
  };
  // From kState on, they are scratch memory: one as large as a state, the input's bytes, and its terms of the
  // gates as [directions, steps, batch, gates].
  enum Write { kSequence, kLastH, kMemory, kState, kInputBytes, kTerms };

  std::array<kernels::Recurrence, 2> cells;
  int64_t directions;
  bool first_runs_backwards;
  bool clears_ended_states;  // or else a sequence that has ended keeps its last state in the batch
  kernels::IntegerFilters input_weights;
  kernels::IntegerFilters state_weights;
  int64_t steps;
  int64_t batch;

  // The words from one direction's packed weights to the next.
  static int64_t stride_of(const kernels::IntegerFilters& weights);

  int64_t hidden() const { return cells[0].hidden; }
  int64_t task_scratch() const;

  Description describe() const;
  void run(const Call& call) const;
};

}  // namespace nnferry::runtime
