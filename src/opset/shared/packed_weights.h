#pragma once

// Builds float weights from packed ones. The written model still holds them packed, and unpacks them with
// standard operators.

#include <optional>

#include "opset/rewrite.h"

namespace nnferry::opset {

// The values that each byte holds, as floats [256, values in a byte]: unsigned fields of `bits` bits, the
// first in the lowest bits.
Tensor field_table(int64_t bits);
// Replaces each byte by its row of `table`, which lengthens the last axis.
Term unpacked(Term bytes, const Tensor& table);

// `weights` as one constant, if the target asks for float weights and they depend only on constants.
Term as_target_stores(Rewrite& r, Term weights);

// A matrix [n,k] of (field - zero point) * scale, whose rows are cut into blocks. The operands may have any
// shape with the right number of elements.
struct BlockWeights {
  int64_t n;
  int64_t k;
  int64_t bits;
  int64_t block_size;
  Term bytes;  // each row fills whole blocks
  Term scales;
  std::optional<Term> zero_points;    // floats, or rows of fields; without them, the middle of the range
  std::optional<Term> block_indices;  // the block of each column, if they are not in order

  // In the type of the scales. `transposed` gives [k,n].
  Term values(Rewrite& r, bool transposed) const;
};

}  // namespace nnferry::opset
