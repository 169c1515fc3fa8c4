#pragma once

#include <cstdint>

#include "kernels/quant/quantize.h"
#include "kernels/quant/quantized_pooling.h"
#include "runtime/kernel.h"

namespace nnferry::runtime {

// Writes the quantized values, their scale and their zero point.
struct QuantizeDynamically {
  int64_t count;

  Description describe() const { return {"dynamic quantize"}; }
  void run(const Call& call) const;
};

// Writes a dense matrix of quantized values into the first columns of a wider one.
struct Requantize {
  int64_t rows;
  int64_t columns;
  int64_t output_columns;
  kernels::QuantParams from;
  kernels::QuantParams to;

  Description describe() const { return {"requantize"}; }
  void run(const Call& call) const;
};

// Reads the quantized values, and a table with the result for each byte.
struct LookUpBytes {
  int64_t count;

  Description describe() const { return {"byte table"}; }
  void run(const Call& call) const;
};

// Reads two dense stacks of matrices. One of them may have a single row in each matrix, which is repeated.
struct CombineQuantized {
  enum class Repeats { kNeither, kA, kB };

  kernels::QuantizedBinary pair;
  int64_t matrices;
  int64_t rows;
  int64_t columns;
  Repeats repeats;

  Description describe() const { return {"integer arithmetic"}; }
  void run(const Call& call) const;
};

struct AverageQuantized {
  kernels::QuantizedAverage average;

  Description describe() const { return {"integer pooling"}; }
  void run(const Call& call) const;
};

struct MaximizeQuantized {
  kernels::QuantizedMaximum maximum;

  Description describe() const { return {"integer pooling"}; }
  void run(const Call& call) const;
};

}  // namespace nnferry::runtime
