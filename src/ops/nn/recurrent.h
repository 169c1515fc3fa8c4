#pragma once

#include <string_view>
#include <vector>

#include "ops/core/eval.h"
#include "ops/core/infer.h"

namespace nnferry {

struct GateActivation {
  enum class Function {
    kRelu,
    kTanh,
    kSigmoid,
    kAffine,
    kLeakyRelu,
    kThresholdedRelu,
    kScaledTanh,
    kHardSigmoid,
    kElu,
    kSoftsign,
    kSoftplus,
  };

  Function function;
  double alpha = 0;
  double beta = 0;

  // `parameters` holds alpha and then beta; those that it lacks have their defaults.
  static GateActivation named(std::string_view name, const std::vector<double>& parameters);

  double operator()(double x) const;
};

// RNN, GRU, LSTM, and com.microsoft's DynamicQuantizeLSTM.
struct Recurrent {
  enum class Cell { kRnn, kGru, kLstm };
  enum class Direction { kForward, kReverse, kBidirectional };
  enum Input : size_t { kX, kWeights, kRecurrence, kBias, kLengths, kInitialH, kInitialC, kPeepholes };
  enum QuantizedInput : size_t { kWeightScale = 8, kWeightZeroPoint, kRecurrenceScale, kRecurrenceZeroPoint };

  Cell cell;
  Direction direction;
  Dim hidden_size;                          // always a constant at run time
  std::vector<GateActivation> activations;  // for each direction, those of f, g and h that the cell uses
  double clip;                              // bounds the input of f and g; infinite if the node omits it
  bool batch_first;
  bool linear_before_reset;  // GRU
  bool input_forget;         // LSTM: the forget gate is one minus the input gate
  // The weights are quantized, and are [directions, inputs, gates]. What they multiply is quantized as by
  // DynamicQuantizeLinear: all steps of the input at once, and the state of the whole batch at each step.
  bool is_quantized;
  // What a sequence that has ended adds to that state: zeros if the node has the output Y, or else its last
  // state. It affects only the rounding of the other sequences.
  bool clears_ended_states;

  static Recurrent read(const Operands& op);

  // The order in the weights is z, r, h for GRU and i, o, f, c for LSTM.
  int64_t gate_count() const { return cell == Cell::kLstm ? 4 : cell == Cell::kGru ? 3 : 1; }
  int64_t direction_count() const { return direction == Direction::kBidirectional ? 2 : 1; }
  bool runs_backwards(int64_t pass) const { return direction == Direction::kReverse || pass == 1; }

  void infer(Infer& c) const;
  void eval(Eval& c) const;
};

}  // namespace nnferry
