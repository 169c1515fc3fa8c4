#pragma once

#include <array>
#include <cstdint>

#include "kernels/gemm/recurrence.h"
#include "runtime/kernel.h"

namespace nnferry::runtime {

// Fails as the reference kernel does. Null lengths are fine.
void check_sequence_lengths(const Call& call, const int32_t* lengths, int64_t batch, int64_t steps);

// All time steps of RNN, GRU or LSTM, after the product with the input.
struct Recur {
  // The terms are [steps, batch, directions, gates], or start with the batch. The last four may be empty.
  enum Read { kTerms, kWeights, kCandidateBias, kLengths, kInitialH, kInitialC };
  // All but the first are as large as a state. kReset is scratch memory.
  enum Write { kSequence, kLastH, kMemory, kReset };

  // For a GRU without linear_before_reset, the cell is kGruGates, and the candidate's weights follow.
  std::array<kernels::Recurrence, 2> cells;
  int64_t directions;
  bool first_runs_backwards;
  bool batch_first;
  int64_t steps;
  int64_t batch;

  int64_t hidden() const { return cells[0].hidden; }
  int64_t gates() const;

  Description describe() const;
  void run(const Call& call) const;
};

}  // namespace nnferry::runtime
