#pragma once

#include "base/dtype.h"

// How ONNX lists a tensor's elements as plain numbers, in binary and text alike.
namespace nnferry {

// Elements of 2 and 4 bits are listed a packed byte at a time, those of 6 bits one by one.
inline bool lists_packed_bytes(DType dtype) { return bit_width(dtype) == 2 || bit_width(dtype) == 4; }

// The type of one entry. Narrow floats are listed as their bit patterns.
inline DType listed_type(DType dtype) {
  if (dtype == DType::kComplex64) return DType::kFloat;
  if (dtype == DType::kComplex128) return DType::kDouble;
  if (is_float(dtype) && bit_width(dtype) == 16) return DType::kUint16;
  if (lists_packed_bytes(dtype) || (is_float(dtype) && bit_width(dtype) <= 8)) return DType::kUint8;
  return dtype;
}

}  // namespace nnferry
