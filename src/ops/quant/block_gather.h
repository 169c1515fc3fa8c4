#pragma once

#include "ops/core/eval.h"
#include "ops/core/infer.h"

namespace nnferry {

// Gather from a table that is quantized in blocks: value = (data - zero_point) * scale. An index that is out
// of range gives zeros.
//
// Data and zero points of type uint8 hold `8 / bits` values in each byte of their last axis, as bit_fields.h
// reads them. Without zero points, that type has `middle_of_range(bits)` and the others have zero.
struct GatherBlockQuantized {
  enum Input : size_t { kData, kIndices, kScales, kZeroPoints };

  int64_t gather_axis;
  int64_t quantize_axis;
  int64_t block_size;  // 0, which only float data may have, makes the whole axis one block
  int64_t bits;

  static GatherBlockQuantized read(const Operands& op);
  void infer(Infer& c) const;
  void eval(Eval& c) const;
};

}  // namespace nnferry
