#pragma once

#include "ops/core/eval.h"
#include "ops/core/infer.h"
#include "ops/nn/window.h"

namespace nnferry {

enum class Pooling { kMax, kAverage, kLp };

// The input elements that one window covers, which are the same in every channel.
struct WindowElements {
  Ints positions;      // within the channel, in row-major order
  double divisor = 0;  // for average pooling
};

WindowElements window_elements(const WindowAxes& axes, const Ints& window_index, bool count_include_pad);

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
