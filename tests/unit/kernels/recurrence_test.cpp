#include "kernels/gemm/recurrence.h"

#include "kernels/fixture.h"
#include "kernels/simd/float_buffer.h"

namespace nnferry::kernels {
namespace {

FOR_EACH_INSTRUCTION_SET(Recurrences);

double sigmoid(double x) { return 1 / (1 + std::exp(-x)); }

// One unit's output from what the input and the state add to its gates.
double plain_cell(Cell cell, const double* x, const double* r, double bias, double previous, float& memory) {
  const auto gate = [&](int index) { return sigmoid(x[index] + r[index]); };
  switch (cell) {
    case Cell::kRnn:
      return gate(0);
    case Cell::kLstm:
      memory = gate(2) * memory + gate(0) * std::tanh(x[3] + r[3]);
      return gate(1) * std::tanh(memory);
    case Cell::kGru:
      return (1 - gate(0)) * std::tanh(x[2] + gate(1) * (r[2] + bias)) + gate(0) * previous;
    case Cell::kGruGates:
      memory = gate(0);
      return gate(1) * previous;
    default:
      return (1 - memory) * std::tanh(x[2] + r[0]) + memory * previous;
  }
}

TEST_P(Recurrences, AgreeWithPlainLoops) {
  for (const Cell cell : {Cell::kRnn, Cell::kLstm, Cell::kGru, Cell::kGruGates, Cell::kGruCandidate}) {
    for (const auto& [hidden, rows] : {std::pair<int64_t, int64_t>{1, 1}, {5, 2}, {16, 7}, {35, 11}}) {
      const int64_t gates = gate_count(cell);
      auto weights = integers(gates * hidden * hidden), memory = integers(rows * hidden);
      for (float& weight : weights) weight /= 32;
      const auto inputs = integers(rows * 4 * hidden), previous = integers(rows * hidden);
      const auto bias = integers(hidden);
      FloatBuffer packed(gates * hidden * round_up(hidden, units_per_block()));
      pack_recurrence(cell, hidden, weights.data(), packed.data());

      std::vector<float> output(rows * hidden), expected_memory = memory;
      const Strided<const float> state{previous.data(), hidden};
      advance({cell, hidden, {Gate{Gate::Function::kSigmoid}}},
              {packed.data(),
               bias.data(),
               {inputs.data(), 4 * hidden},
               state,
               state,
               {memory.data(), hidden},
               {output.data(), hidden},
               rows % 2 == 1},
              {0, rows}, {0, divide_up(hidden, units_per_block())});
      for (int64_t at = 0; at < rows * hidden; ++at) {
        const int64_t row = at / hidden, unit = at % hidden;
        double x[4], r[4] = {};
        for (int64_t gate = 0; gate < 4; ++gate) {
          x[gate] = inputs[(row * 4 + gate) * hidden + unit];
          for (int64_t k = 0; gate < gates && k < hidden; ++k) {
            r[gate] += state[row][k] * weights[(gate * hidden + unit) * hidden + k];
          }
        }
        ASSERT_NEAR(output[at], plain_cell(cell, x, r, bias[unit], previous[at], expected_memory[at]), 1e-5);
        ASSERT_NEAR(memory[at], expected_memory[at], 1e-5);
      }
    }
  }
}

}  // namespace
}  // namespace nnferry::kernels
