#pragma once

#include <cstdint>

#include "kernels/gemm/matrix_view.h"
#include "kernels/simd/range.h"

namespace nnferry::kernels {

// Where the forms of attention differ from a plain Softmax of scores plus masks.
struct Masking {
  bool overrides_scores = false;    // minus infinity in the mask replaces any score, even NaN
  bool penalties_replace = false;   // a penalty other than zero replaces its score
  bool zeroes_masked_rows = false;  // a row of nothing but minus infinity becomes zeros rather than NaN
  bool zeroes_nan_rows = false;     // so does any row whose weights would be NaN
  // ONNX Runtime's causal mask: later keys score the lowest float, and the last query sees every key.
  bool future_is_lowest = false;
};

// softmax(cap(queries * keys * factor) + penalties + mask) * values, for one head. All sizes are positive.
struct Attention {
  static constexpr int64_t kAllKeys = int64_t{1} << 48;

  int64_t queries;
  int64_t keys;
  int64_t key_size;
  int64_t value_size;
  int64_t output_stride;
  float factor = 1;
  float softcap = 0;  // 0 for none
  // How many keys a query sees before and after its own position. Causal attention sees none after it.
  int64_t keys_before = kAllKeys;
  int64_t keys_after = kAllKeys;
  Masking masking;
  // The rows are heads that share their keys and values, each with one query at the same position.
  bool queries_are_heads = false;
  bool in_bfloat16 = false;  // the products may be, which needs dot_products().bfloat16

  // Whether keys and values are read where they are, since packing them would cost more than it saves. The
  // queries of such a head must not be split into ranges.
  bool has_few_queries() const { return queries < 4 || queries_are_heads; }
};

struct AttentionHead {
  MatrixView queries;  // [queries, key_size]
  MatrixView keys;     // [key_size, keys]
  MatrixView values;   // [keys, value_size]
  // Both are [queries, keys] with adjacent columns, or null.
  MatrixView mask;
  MatrixView penalties;
  float* output;
  int64_t valid_keys;                // the later ones are padding, and are never read
  int64_t first_query = 0;           // its position among the keys
  MatrixView sinks;                  // [queries, 1] or null: one more score, whose value is zero
  const float* next_keys = nullptr;  // those of the head after it, which are only prefetched
};

// Fewer keys need no more than this.
int64_t scratch_floats(const Attention& attention);

// Computes the output for some of the queries. Only a few rows of scores exist at a time, in `scratch`, which
// starts on a cache line.
void attend(const Attention& attention, const AttentionHead& head, Range queries, float* scratch);

}  // namespace nnferry::kernels
