// Both products of attention for a few queries, which read keys and values where they are. A decoder's cache
// comes from main memory, so each loop fetches what it will read a little later. Highway includes this file
// once per target.
#if defined(NNFERRY_KERNELS_STREAMING_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef NNFERRY_KERNELS_STREAMING_INL_H
#undef NNFERRY_KERNELS_STREAMING_INL_H
#else
#define NNFERRY_KERNELS_STREAMING_INL_H
#endif

#include <algorithm>

#include "kernels/attention/scores-inl.h"
#include "kernels/gemm/strided_product.h"
#include "kernels/gemm/tile-inl.h"

HWY_BEFORE_NAMESPACE();
namespace nnferry::kernels::HWY_NAMESPACE::streaming {

constexpr int kQueriesTogether = kTileVectors;
constexpr int64_t kRowsAhead = 32;

// Keys or values, one in each row, and those that are read after them.
struct Stream {
  const float* data;
  int64_t stride;
  int64_t rows;
  const float* next;  // may be null

  const float* ahead_of(int64_t row) const {
    const int64_t beyond = row + std::min(kRowsAhead, rows) - rows;
    if (beyond < 0) return data + (rows + beyond) * stride;
    return next ? next + beyond * stride : data + row * stride;
  }
};

#if HWY_TARGET != HWY_SCALAR
HWY_INLINE Vector add_neighbours(Vector first, Vector second) {
  return hn::Add(hn::ConcatEven(kFloats, second, first), hn::ConcatOdd(kFloats, second, first));
}

// The products of each query with `kKeys` keys. Each is the sum of kLanes / kKeys adjacent lanes.
template <int kQueries, int kKeys>
HWY_INLINE void multiply_keys(const MatrixView& queries, const Stream& keys, int64_t first, int64_t size,
                              Vector* products) {
  if constexpr (kKeys > 4) {
    Vector later[kQueries];
    multiply_keys<kQueries, kKeys / 2>(queries, keys, first, size, products);
    multiply_keys<kQueries, kKeys / 2>(queries, keys, first + kKeys / 2, size, later);
    for (int query = 0; query < kQueries; ++query)
      products[query] = add_neighbours(products[query], later[query]);
  } else {
    Sums<kQueries, 4> tile;
    tile.clear();
    const float* key = keys.data + first * keys.stride;
    const float* ahead = keys.ahead_of(first);
    for (int64_t k = 0; k < size; k += kLanes) {
#pragma GCC unroll 4
      for (int i = 0; i < 4; ++i) {
        __builtin_prefetch(ahead + i * keys.stride + k, 0, kSecondLevel);
        const Vector part = load(key + i * keys.stride + k, kLanes);
#pragma GCC unroll 4
        for (int query = 0; query < kQueries; ++query) {
          Vector& sum = tile.sums[query * 4 + i];
          sum = hn::MulAdd(hn::Load(kFloats, queries.data + query * queries.strides.row + k), part, sum);
        }
      }
    }
#pragma GCC unroll 4
    for (int query = 0; query < kQueries; ++query) {
      const Vector* sums = tile.sums + query * 4;
      products[query] = add_neighbours(add_neighbours(sums[0], sums[1]), add_neighbours(sums[2], sums[3]));
    }
  }
}

// For at least a vector's worth of keys, whose size is whole vectors.
template <int kQueries = kQueriesTogether>
HWY_NOINLINE void score_queries(int64_t count, const MatrixView queries, const Stream keys, int64_t size,
                                float* scores, int64_t stride) {
  if constexpr (kQueries > 1) {
    if (count < kQueries) return score_queries<kQueries - 1>(count, queries, keys, size, scores, stride);
  }
  for (int64_t next = 0; next < keys.rows; next += kLanes) {
    const int64_t first = std::min(next, keys.rows - kLanes);
    Vector products[kQueries];
    multiply_keys<kQueries, kLanes>(queries, keys, first, size, products);
    for (int query = 0; query < kQueries; ++query)
      store(products[query], scores + query * stride + first, kLanes);
  }
}
#endif

// `queries` are aligned copies.
inline void score(const Attention& attention, const AttentionHead& head, const MatrixView& queries,
                  const scores::Rows& rows) {
  const int64_t count = rows.queries.size();
  const MatrixView keys = head.keys.from(0, rows.keys.begin);
#if HWY_TARGET != HWY_SCALAR
  if (keys.strides.row == 1 && attention.key_size % kLanes == 0 && rows.keys.size() >= kLanes) {
    const Stream stream{keys.data, keys.strides.column, rows.keys.size(),
                        head.values.from(rows.keys.begin, 0).data};
    for (int64_t row = 0; row < count; row += kQueriesTogether)
      score_queries(count - row, queries.from(row, 0), stream, attention.key_size, rows.row(row),
                    rows.stride);
    return;
  }
#endif
  multiply({attention.queries, attention.key_size, rows.keys.size(), rows.stride}, queries, keys, rows.data,
           {0, count}, {0, rows.keys.size()});
}

// For a tile's width of the values.
template <int kQueries = kQueriesTogether>
HWY_NOINLINE void mix_columns(int64_t count, const MatrixView weights, const Stream values, float* output,
                              int64_t stride) {
  if constexpr (kQueries > 1) {
    if (count < kQueries) return mix_columns<kQueries - 1>(count, weights, values, output, stride);
  }
  const float* rows[kQueries];
  for (int query = 0; query < kQueries; ++query) rows[query] = weights.from(query, 0).data;
  Sums<kQueries, kTileVectors> tile;
  tile.clear();
  for (int64_t key = 0; key < values.rows; ++key) {
    const float* ahead = values.ahead_of(key);
    Vector columns[kTileVectors];
#pragma GCC unroll 4
    for (int v = 0; v < kTileVectors; ++v) {
      if (v * kLanes % kFloatsPerCacheLine == 0) __builtin_prefetch(ahead + v * kLanes, 0, kSecondLevel);
      columns[v] = load(values.data + key * values.stride + v * kLanes, kLanes);
    }
    tile.add_word(rows, key, columns);
  }
#pragma GCC unroll 16
  for (int i = 0; i < kQueries * kTileVectors; ++i)
    store(tile.sums[i], output + i / kTileVectors * stride + i % kTileVectors * kLanes, kLanes);
}

inline void mix(const Attention& attention, const AttentionHead& head, const scores::Rows& rows,
                float* output) {
  const int64_t count = rows.queries.size();
  const int64_t stride = attention.output_stride;
  const MatrixView weights{rows.data, {rows.stride, 1}};
  const MatrixView values = head.values.from(rows.keys.begin, 0);
  int64_t column = 0;
  for (; values.strides.column == 1 && column + kTileColumns <= attention.value_size;
       column += kTileColumns) {
    const bool is_last = column + 2 * kTileColumns > attention.value_size;
    const Stream stream{values.data + column, values.strides.row, rows.keys.size(),
                        is_last ? head.next_keys : values.data + column + kTileColumns};
    for (int64_t row = 0; row < count; row += kQueriesTogether)
      mix_columns(count - row, weights.from(row, 0), stream, output + row * stride + column, stride);
  }
  if (column == attention.value_size) return;
  multiply({attention.queries, rows.keys.size(), attention.value_size, stride}, weights, values, output,
           {0, count}, {column, attention.value_size});
}

}  // namespace nnferry::kernels::HWY_NAMESPACE::streaming
HWY_AFTER_NAMESPACE();

#endif
