#pragma once

#include <cstdint>

#include "kernels/quant/code_product.h"
#include "kernels/quant/codes.h"
#include "runtime/kernel.h"

namespace nnferry::runtime {

// From floats to codes, back, or both.
struct ConvertCodes {
  enum class Way { kQuantize, kDequantize, kBoth };
  Way way;
  int64_t count;
  kernels::Coding there;
  kernels::Coding back;

  Description describe() const;
  void run(const Call& call) const;
};

// Writes the codes, their scale and their zero point.
struct QuantizeDynamically {
  int64_t count;

  Description describe() const { return {"dynamic quantize"}; }
  void run(const Call& call) const;
};

// Writes a dense matrix of codes into the first columns of a wider one.
struct Recode {
  int64_t rows;
  int64_t columns;
  int64_t output_columns;
  kernels::Coding from;
  kernels::Coding to;

  Description describe() const { return {"recode"}; }
  void run(const Call& call) const;
};

// Reads the codes, and a table with the result for each byte.
struct LookUpCodes {
  int64_t count;

  Description describe() const { return {"code table"}; }
  void run(const Call& call) const;
};

struct CombineCodes {
  kernels::CodePair pair;
  int64_t count;

  Description describe() const { return {"code arithmetic"}; }
  void run(const Call& call) const;
};

struct AverageCodes {
  kernels::CodeAverage average;

  Description describe() const { return {"code pooling"}; }
  void run(const Call& call) const;
};

// Reads the codes, the packed weights and, unless it is in `product`, the zero point of the codes.
struct MultiplyCodes {
  kernels::CodeProduct product;

  Description describe() const;
  void run(const Call& call) const;
};

}  // namespace nnferry::runtime
