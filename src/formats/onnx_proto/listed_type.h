#pragma once

#include <memory>

#include "base/tensors/tensor.h"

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

// The entries that stand for a tensor of numbers, as a vector of that type.
inline Tensor listed_entries(const Tensor& tensor) {
  const DType entry = listed_type(tensor.dtype());
  const std::string_view bytes = lists_packed_bytes(tensor.dtype()) ? tensor.raw() : tensor.bytes();
  const Bytes shared{std::make_shared<const Tensor>(tensor), bytes};
  return Tensor::from_bytes(entry, {std::ssize(bytes) / byte_width(entry)}, shared);
}

}  // namespace nnferry
