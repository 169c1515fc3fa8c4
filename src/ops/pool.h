#pragma once

#include "ops/eval.h"
#include "ops/infer.h"
#include "ops/window.h"

namespace nnferry {

enum class Pooling { kMax, kAverage, kLp };

// MaxPool, AveragePool and LpPool.
struct Pool {
  Pooling pooling;
  Window window;
  bool count_include_pad;  // the divisor counts the pads, but never what `ceil_mode` adds beyond them
  bool column_major;       // how MaxPool's Indices number the spatial axes
  double p;

  static Pool read(const Operands& op);
  void infer(Infer& c) const;
  void eval(Eval& c) const;
};

// GlobalMaxPool, GlobalAveragePool and GlobalLpPool.
struct GlobalPool {
  Pooling pooling;
  double p;

  static GlobalPool read(const Operands& op);
  void infer(Infer& c) const;
  void eval(Eval& c) const;
};

}  // namespace nnferry
