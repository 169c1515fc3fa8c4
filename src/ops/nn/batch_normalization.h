#pragma once

#include "ops/core/eval.h"
#include "ops/core/infer.h"

namespace nnferry {

// Y = (X - mean) / sqrt(variance + epsilon) * scale + B, of the inputs X, scale, B, mean and variance.
struct BatchNormalization {
  double epsilon;
  double momentum;
  bool spatial;   // one statistic for each channel; otherwise one for each element of a sample
  bool training;  // normalizes with the batch's statistics, and only updates the running ones

  static BatchNormalization read(const Operands& op);
  void infer(Infer& c) const;
  void eval(Eval& c) const;
};

}  // namespace nnferry
