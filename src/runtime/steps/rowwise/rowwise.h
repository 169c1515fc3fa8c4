#pragma once

#include <cstdint>
#include <optional>

#include "kernels/quant/quantize.h"
#include "kernels/rowwise/rowwise.h"
#include "runtime/kernel.h"

namespace nnferry::runtime {

// A step whose result is quantized holds so many rows of floats in its scratch memory.
constexpr int64_t kRowsToQuantize = 8;

struct Softmax {
  int64_t rows;
  int64_t columns;
  bool logarithm;
  std::optional<kernels::QuantParams> quantized;

  Description describe() const;
  void run(const Call& call) const;
};

// Reads the input, the scale and the shift. The last two may be empty.
struct NormalizeRows {
  int64_t rows;
  kernels::RowNormalization normalization;
  std::optional<kernels::QuantParams> quantized;

  Description describe() const;
  void run(const Call& call) const;
};

}  // namespace nnferry::runtime
