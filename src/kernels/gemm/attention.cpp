#include "kernels/gemm/attention.h"

#include <algorithm>

#include "kernels/gemm/strided_product.h"
#include "kernels/rowwise/rowwise.h"
#include "kernels/simd/float_buffer.h"

namespace nnferry::kernels {
namespace {

constexpr int64_t kQueriesAtOnce = 12;
// For fewer queries, copying the keys and values costs more than it saves.
constexpr int64_t kManyQueries = 4;

// An odd number of cache lines, so that the rows of a column do not compete for the same cache sets.
int64_t row_stride(int64_t columns) {
  return (divide_up(columns, kFloatsPerCacheLine) | 1) * kFloatsPerCacheLine;
}

}  // namespace

int64_t scratch_floats(const Attention& attention) {
  const int64_t width = row_stride(attention.keys);
  if (attention.queries < kManyQueries) return width * attention.queries;
  return width * (kQueriesAtOnce + attention.key_size + round_up(attention.value_size, kFloatsPerCacheLine));
}

void attend(const Attention& attention, const AttentionHead& head, Range queries, float* scratch) {
  const bool copies = attention.queries >= kManyQueries;
  const int64_t width = row_stride(attention.keys);
  const int64_t value_width = round_up(attention.value_size, kFloatsPerCacheLine);
  float* scores = scratch;
  MatrixView keys = head.keys;
  MatrixView values = head.values;
  if (copies) {
    float* key_copy = scores + kQueriesAtOnce * width;
    float* value_copy = key_copy + attention.key_size * width;
    copy_padded(keys, attention.key_size, attention.keys, width, key_copy);
    copy_padded(values, attention.keys, attention.value_size, value_width, value_copy);
    keys = {key_copy, {width, 1}};
    values = {value_copy, {value_width, 1}};
  }
  const StridedProduct scoring{attention.queries, attention.key_size, copies ? width : attention.keys, width};
  const StridedProduct mixing{attention.queries, attention.keys, attention.value_size,
                              attention.output_stride};
  const auto visible_to = [&](int64_t query) {
    return attention.causal ? std::clamp<int64_t>(head.first_query + query + 1, 0, head.valid_keys)
                            : head.valid_keys;
  };

  for (int64_t first = queries.begin; first < queries.end; first += kQueriesAtOnce) {
    const Range rows{0, std::min(kQueriesAtOnce, queries.end - first)};
    const int64_t columns = round_up(visible_to(first + rows.end - 1), kFloatsPerCacheLine);
    multiply(scoring, head.queries.from(first, 0), keys, scores, rows,
             {0, std::min(columns, scoring.columns)});
    float factors[kQueriesAtOnce];
    for (int64_t row = 0; row < rows.end; ++row) {
      const float* mask = head.mask.data ? head.mask.from(first + row, 0).data : nullptr;
      factors[row] =
          weigh_scores({attention.keys, visible_to(first + row), attention.factor, mask, attention.masking},
                       scores + row * width);
    }
    float* output = head.output + first * attention.output_stride;
    multiply(mixing, {scores, {width, 1}}, values, output, rows, {0, attention.value_size});
    for (int64_t row = 0; row < rows.end; ++row, output += attention.output_stride) {
      for (int64_t column = 0; column < attention.value_size; ++column) output[column] *= factors[row];
    }
  }
}

}  // namespace nnferry::kernels
