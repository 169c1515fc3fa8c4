#pragma once

#include <cstdint>

#include "kernels/gemm/matrix_view.h"
#include "kernels/rowwise/rowwise.h"
#include "kernels/simd/range.h"

namespace nnferry::kernels {

// softmax(queries * keys * factor + mask) * values, for one head. All sizes are positive.
struct Attention {
  int64_t queries;
  int64_t keys;
  int64_t key_size;
  int64_t value_size;
  int64_t output_stride;
  float factor = 1;
  bool causal = false;  // a query sees no key after its own position
  Masking masking;
};

struct AttentionHead {
  MatrixView queries;  // [queries, key_size]
  MatrixView keys;     // [key_size, keys]
  MatrixView values;   // [keys, value_size]
  MatrixView mask;     // [queries, keys] with adjacent columns, or null
  float* output;
  int64_t valid_keys;       // the later ones are padding
  int64_t first_query = 0;  // its position among the keys
};

int64_t scratch_floats(const Attention& attention);

// Computes the output for some of the queries. Only a few rows of scores exist at a time.
void attend(const Attention& attention, const AttentionHead& head, Range queries, float* scratch);

}  // namespace nnferry::kernels
