#include "kernels/gemm/recurrence.h"

#include <algorithm>

#include "kernels/simd/targets.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/gemm/recurrence.cpp"
#include <hwy/foreach_target.h>

#include "kernels/gemm/tile-inl.h"
#include "kernels/simd/math-inl.h"

HWY_BEFORE_NAMESPACE();
namespace nnferry::kernels::HWY_NAMESPACE {
namespace {

constexpr int kMostGates = 4;

// result[row][gate] is a vector of sums. The gates take turns where their sums would not fit the registers.
template <int kGates, int kRows, int kFirst = 0>
HWY_INLINE void multiply_some_gates(Strided<const float> factor, const float* weights, const float* next,
                                    int64_t depth, float* HWY_RESTRICT result) {
  constexpr int kCount = kRows <= 3 ? kGates : std::min(kGates - kFirst, kTileVectors);
  const float* rows[kRows];
  for (int row = 0; row < kRows; ++row) rows[row] = factor[row];
  Sums<kRows, kCount> tile;
  tile.clear();
  for (int64_t k = 0; k < depth; ++k) {
    // Only all gates together are one stream, which the processor fetches by itself.
    if constexpr (kCount < kGates) __builtin_prefetch(next + (k * kGates + kFirst) * kLanes, 0, kSecondLevel);
    Vector gates[kCount];
#pragma GCC unroll 4
    for (int i = 0; i < kCount; ++i)
      gates[i] = hn::Load(kFloats, weights + (k * kGates + kFirst + i) * kLanes);
    tile.add_word(rows, k, gates);
  }
#pragma GCC unroll 24
  for (int i = 0; i < kRows * kCount; ++i)
    hn::Store(tile.sums[i], kFloats, result + (i / kCount * kGates + kFirst + i % kCount) * kLanes);
  if constexpr (kFirst + kCount < kGates)
    multiply_some_gates<kGates, kRows, kFirst + kCount>(factor, weights, next, depth, result);
}

template <int kGates, int kRows = kTileRows>
HWY_INLINE void multiply_gates(int64_t rows, Strided<const float> factor, const float* weights,
                               const float* next, int64_t depth, float* HWY_RESTRICT result) {
  if constexpr (kRows > 1) {
    if (rows < kRows) return multiply_gates<kGates, kRows - 1>(rows, factor, weights, next, depth, result);
  }
  multiply_some_gates<kGates, kRows>(factor, weights, next, depth, result);
}

HWY_INLINE Vector activate_gate(const Gate& gate, Vector x) {
  if (gate.function == Gate::Function::kSigmoid) return math::sigmoid(x);
  if (gate.function == Gate::Function::kTanh) return math::tanh(x);
  if (gate.function == Gate::Function::kRelu) return math::at_least(x, 0);
  return math::hard_sigmoid(x, gate.alpha, gate.beta);
}

// The output for `count` units of one row, from their sums.
template <Cell kCell>
HWY_INLINE Vector update(const Recurrence& op, const TimeStep& step, const float* sums, int64_t row,
                         int64_t unit, int64_t count) {
  const auto& [f, g, h] = op.functions;
  const auto recalled = [&](int gate) HWY_ATTR { return hn::Load(kFloats, sums + gate * kLanes); };
  const auto total = [&](int gate, Vector term) HWY_ATTR {
    const Vector sum = hn::Add(load(step.inputs[row] + gate * op.hidden + unit, count), term);
    return math::at_most(math::at_least(sum, -op.clip), op.clip);
  };
  const auto gate = [&](int index) HWY_ATTR { return total(index, recalled(index)); };
  const auto previous = [&]() HWY_ATTR { return load(step.previous[row] + unit, count); };
  const auto blend = [&](Vector z, Vector candidate) HWY_ATTR {
    return hn::MulAdd(hn::Sub(math::splat(1), z), candidate, hn::Mul(z, previous()));
  };
  float* memory = step.memory[row] + unit;

  if constexpr (kCell == Cell::kLstm) {
    const Vector kept = hn::Mul(activate_gate(f, gate(2)), load(memory, count));
    const Vector state = hn::MulAdd(activate_gate(f, gate(0)), activate_gate(g, gate(3)), kept);
    store(state, memory, count);
    return hn::Mul(activate_gate(f, gate(1)), activate_gate(h, state));
  } else if constexpr (kCell == Cell::kGru) {
    const Vector linear = hn::Add(recalled(2), load(step.candidate_bias + unit, count));
    return blend(activate_gate(f, gate(0)),
                 activate_gate(g, total(2, hn::Mul(activate_gate(f, gate(1)), linear))));
  } else if constexpr (kCell == Cell::kGruGates) {
    store(activate_gate(f, gate(0)), memory, count);
    return hn::Mul(activate_gate(f, gate(1)), previous());
  } else if constexpr (kCell == Cell::kGruCandidate) {
    return blend(load(memory, count), activate_gate(g, total(2, recalled(0))));
  } else {
    return activate_gate(f, gate(0));
  }
}

template <Cell kCell>
HWY_NOINLINE void advance_cell(const Recurrence& op, const TimeStep& step, Range rows, Range blocks) {
  constexpr int kGates = gate_count(kCell);
  const int64_t tiles = divide_up(rows.size(), kTileRows);
  HWY_ALIGN float sums[kTileRows * kMostGates * kLanes];
  for (int64_t done = 0; done < blocks.size(); ++done) {
    const int64_t unit = (step.descending ? blocks.end - 1 - done : blocks.begin + done) * kLanes;
    const int64_t count = std::min(kLanes, op.hidden - unit);
    const float* weights = step.weights + unit * kGates * op.hidden;
    const int64_t ahead = done + 1 == blocks.size() ? 0 : step.descending ? -kLanes : kLanes;
    const float* next = weights + ahead * kGates * op.hidden;
    for (int64_t index = 0; index < tiles; ++index) {
      const Range tile = tiles == 1 ? rows : rows.part(index, tiles);
      multiply_gates<kGates>(tile.size(), {step.factor[tile.begin], step.factor.stride}, weights, next,
                             op.hidden, sums);
      for (int64_t row = tile.begin; row < tile.end; ++row) {
        const float* own = sums + (row - tile.begin) * kGates * kLanes;
        store(update<kCell>(op, step, own, row, unit, count), step.output[row] + unit, count);
      }
    }
  }
}

}  // namespace

// Short loops let the processor overlap their iterations, which one long chain of functions would not.
void update_lstm(const Recurrence& recurrence, const float* inputs, float* sums, float* memory,
                 float* output) {
  const Recurrence op = recurrence;  // a copy, which no store can change
  const auto& [f, g, h] = op.functions;
  const int64_t hidden = op.hidden;
  const auto activate = [&](Gate gate, int64_t first, int64_t end) HWY_ATTR {
    for (int64_t at = first; at < end; at += kLanes) {
      const int64_t count = std::min(kLanes, end - at);
      const Vector sum = hn::Add(load(inputs + at, count), load(sums + at, count));
      store(activate_gate(gate, math::at_most(math::at_least(sum, -op.clip), op.clip)), sums + at, count);
    }
  };
  activate(f, 0, 3 * hidden);
  activate(g, 3 * hidden, 4 * hidden);
  for (int64_t unit = 0; unit < hidden; unit += kLanes) {
    const int64_t count = std::min(kLanes, hidden - unit);
    const auto gate = [&](int64_t index) HWY_ATTR { return load(sums + index * hidden + unit, count); };
    const Vector state = hn::MulAdd(gate(0), gate(3), hn::Mul(gate(2), load(memory + unit, count)));
    store(state, memory + unit, count);
    store(hn::Mul(gate(1), activate_gate(h, state)), output + unit, count);
  }
}

void advance_blocks(const Recurrence& op, const TimeStep& step, Range rows, Range blocks) {
  switch (op.cell) {
    case Cell::kRnn:
      return advance_cell<Cell::kRnn>(op, step, rows, blocks);
    case Cell::kLstm:
      return advance_cell<Cell::kLstm>(op, step, rows, blocks);
    case Cell::kGru:
      return advance_cell<Cell::kGru>(op, step, rows, blocks);
    case Cell::kGruGates:
      return advance_cell<Cell::kGruGates>(op, step, rows, blocks);
    case Cell::kGruCandidate:
      return advance_cell<Cell::kGruCandidate>(op, step, rows, blocks);
  }
}

}  // namespace nnferry::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace nnferry::kernels {

int64_t units_per_block() { return tile_shape().lanes; }

void pack_recurrence(Cell cell, int64_t hidden, const float* weights, float* packed) {
  const int64_t lanes = units_per_block();
  for (int64_t first = 0; first < hidden; first += lanes) {
    for (int64_t k = 0; k < hidden; ++k) {
      for (int64_t gate = 0; gate < gate_count(cell); ++gate) {
        for (int64_t unit = first; unit < first + lanes; ++unit) {
          *packed++ = unit < hidden ? weights[(gate * hidden + unit) * hidden + k] : 0;
        }
      }
    }
  }
}

void advance(const Recurrence& recurrence, const TimeStep& step, Range rows, Range blocks) {
  NNFERRY_DISPATCH(advance_blocks)(recurrence, step, rows, blocks);
}

void apply_lstm_gates(const Recurrence& recurrence, const float* inputs, float* recalled, float* memory,
                      float* output) {
  NNFERRY_DISPATCH(update_lstm)(recurrence, inputs, recalled, memory, output);
}

}  // namespace nnferry::kernels
#endif
