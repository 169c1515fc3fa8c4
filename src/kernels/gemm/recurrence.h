#pragma once

#include <array>
#include <cstdint>
#include <limits>

#include "kernels/simd/range.h"

// One time step of RNN, GRU and LSTM. A block is as many hidden units as a vector has lanes.
namespace nnferry::kernels {

struct Gate {
  enum class Function { kSigmoid, kTanh, kRelu, kHardSigmoid };
  Function function = Function::kTanh;
  float alpha = 0;
  float beta = 0;
};

// What a pass over the recurrent weights computes. The gates are in the order of ONNX.
enum class Cell {
  kRnn,
  kLstm,
  kGru,           // linear_before_reset = 1, which needs only one pass
  kGruGates,      // the first pass of any other GRU: keeps z in `memory` and outputs r * h
  kGruCandidate,  // its second pass
};

constexpr int64_t gate_count(Cell cell) {
  return cell == Cell::kLstm ? 4 : cell == Cell::kGru ? 3 : cell == Cell::kGruGates ? 2 : 1;
}

struct Recurrence {
  Cell cell = Cell::kRnn;
  int64_t hidden = 0;
  std::array<Gate, 3> functions;  // f, g and h
  float clip = std::numeric_limits<float>::infinity();
};

int64_t units_per_block();

// From [gate][unit][k] to [block][k][gate][unit in block], with zeros beyond the last unit. `packed` starts
// on a vector boundary and takes gate_count * hidden * round_up(hidden, units_per_block) floats.
void pack_recurrence(Cell cell, int64_t hidden, const float* weights, float* packed);

// A matrix with a row for each sequence of the batch.
template <class Float>
struct Strided {
  Float* data = nullptr;
  int64_t stride = 0;

  Float* operator[](int64_t row) const { return data + row * stride; }
};

struct TimeStep {
  const float* weights;         // packed
  const float* candidate_bias;  // kGru: added before the reset
  Strided<const float> inputs;  // what the input and the biases add to each gate: [gate][unit]
  Strided<const float> factor;  // what the weights multiply: `previous`, except for kGruCandidate
  Strided<const float> previous;
  Strided<float> memory;  // LSTM's cell state, updated in place
  Strided<float> output;
  bool descending;  // starts with the last block; alternating the order reuses the cached weights
};

// No result depends on how the work is cut into ranges.
void advance(const Recurrence& recurrence, const TimeStep& step, Range rows, Range blocks);

// One LSTM step of one sequence, for a caller that has multiplied the state itself. Both parts of the sums
// are [gate][unit]. `recalled` is overwritten, and `memory` is updated in place.
void apply_lstm_gates(const Recurrence& recurrence, const float* inputs, float* recalled, float* memory,
                      float* output);

}  // namespace nnferry::kernels
