#pragma once

#include <cstdint>

#include "kernels/quant/quantize.h"
#include "kernels/quant/quantized_product.h"
#include "runtime/kernel.h"

namespace nnferry::runtime {

// QuantizeLinear, DequantizeLinear, or both in a row.
struct ConvertQuantized {
  enum class Way { kQuantize, kDequantize, kBoth };
  Way way;
  int64_t count;
  kernels::QuantParams to_integer;
  kernels::QuantParams to_float;

  Description describe() const;
  void run(const Call& call) const;
};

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

  Description describe() const { return {"recode"}; }
  void run(const Call& call) const;
};

// Reads the quantized values, and a table with the result for each byte.
struct LookUpBytes {
  int64_t count;

  Description describe() const { return {"code table"}; }
  void run(const Call& call) const;
};

struct CombineQuantized {
  kernels::QuantizedBinary pair;
  int64_t count;

  Description describe() const { return {"code arithmetic"}; }
  void run(const Call& call) const;
};

struct AverageQuantized {
  kernels::QuantizedAverage average;

  Description describe() const { return {"code pooling"}; }
  void run(const Call& call) const;
};

// Reads the quantized values, the packed weights and, unless it is in `product`, the zero point of the
// quantized values.
struct MultiplyQuantized {
  kernels::QuantizedProduct product;

  Description describe() const;
  void run(const Call& call) const;
};

}  // namespace nnferry::runtime
