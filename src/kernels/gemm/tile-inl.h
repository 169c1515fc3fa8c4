// The micro-kernel of every matrix product and convolution: a tile of sums held in registers. Highway
// includes this file once per target.
#if defined(NNFERRY_KERNELS_TILE_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef NNFERRY_KERNELS_TILE_INL_H
#undef NNFERRY_KERNELS_TILE_INL_H
#else
#define NNFERRY_KERNELS_TILE_INL_H
#endif

#include <algorithm>
#include <cstring>

#include "kernels/simd/float_buffer.h"
#include "kernels/simd/range.h"
#include "kernels/simd/vector-inl.h"

HWY_BEFORE_NAMESPACE();
namespace nnferry::kernels::HWY_NAMESPACE {

constexpr TileShape kTile = tile_shape_of(vector_set_of(HWY_TARGET));
static_assert(kTile.lanes == kLanes);
constexpr int kTileRows = kTile.rows;
constexpr int kTileVectors = kTile.columns / kLanes;
constexpr int64_t kTileColumns = kTile.columns;

// How __builtin_prefetch names the caches.
constexpr int kFirstLevel = 3;
constexpr int kSecondLevel = 2;

// A larger image does not stay in the second-level cache.
constexpr int64_t kCachedImageFloats = 128 * 1024;

// Weights that will be needed next. Fetching a little with every step hides the latency of main memory.
struct Prefetch {
  const char* next;
  int64_t step;  // bytes

  // Spreads the prefetch of the next weights over `tiles` tiles that share the current ones, of `width`
  // columns.
  template <class Weight>
  static Prefetch shared(const Weight* from, int64_t width, int64_t tiles) {
    const int64_t lines = width > 2 * kFloatsPerCacheLine ? 2 : 1;
    const int64_t weights = std::min(divide_up(width, tiles), lines * kFloatsPerCacheLine);
    return {reinterpret_cast<const char*>(from), weights * static_cast<int64_t>(sizeof(Weight))};
  }

  // A single tile reads its weights as one stream, which the processor fetches best by itself.
  static Prefetch none(const void* weights) { return {static_cast<const char*>(weights), 0}; }

  template <int kVectors>
  HWY_INLINE void advance() {
    __builtin_prefetch(next, /*write=*/0, kSecondLevel);
    if constexpr (kVectors * kLanes > 2 * kFloatsPerCacheLine)
      __builtin_prefetch(next + step / 2, 0, kSecondLevel);
    next += step;
  }
};

// The micro-kernel counts in words of four bytes. A word is a float, or several narrower numbers of adjacent
// channels, and a format says how words multiply. Words and sums are typed as floats whatever they hold.
struct FloatFormat {
  using Weight = float;  // how one word of the weights is stored

  static HWY_INLINE Vector load(const Weight* weights) { return hn::Load(kFloats, weights); }
  static HWY_INLINE Vector add(Vector sum, Vector input, Vector weights) {
    return hn::MulAdd(input, weights, sum);
  }
};

// A format whose products are slow enough for the processor's own prefetcher may set this to false.
template <class Format>
constexpr bool kPrefetchesWeights = true;

HWY_INLINE Vector broadcast_word(const float* from) {
  float word;
  std::memcpy(&word, from, sizeof(word));
  return hn::Set(kFloats, word);
}

// g++ keeps the sums in registers only if every loop over them is unrolled.
template <int kRows, int kVectors, class Format = FloatFormat>
struct Sums {
  Vector sums[kRows * kVectors];

  // On Arm, g++ compiles an implicit constructor without the target of Highway's vectors, and fails.
  HWY_INLINE Sums() {}  // NOLINT(modernize-use-equals-default)

  HWY_INLINE void clear() {
#pragma GCC unroll 24
    for (int i = 0; i < kRows * kVectors; ++i) sums[i] = hn::Zero(kFloats);
  }

  // Adds the product of `depth` words from each row with as many rows of packed weights.
  HWY_INLINE void add(const float* const* rows, int64_t depth, const typename Format::Weight* weights,
                      Prefetch& prefetch) {
    for (int64_t k = 0; k < depth; ++k, weights += kVectors * kLanes) {
      if constexpr (kPrefetchesWeights<Format>) prefetch.advance<kVectors>();
      Vector filters[kVectors];
#pragma GCC unroll 4
      for (int v = 0; v < kVectors; ++v) filters[v] = Format::load(weights + v * kLanes);
      add_word(rows, k, filters);
    }
  }

  // Adds the product of word `k` of each row with a row of weights.
  HWY_INLINE void add_word(const float* const* rows, int64_t k, const Vector* filters) {
#pragma GCC unroll 12
    for (int row = 0; row < kRows; ++row) {
      const Vector x = broadcast_word(rows[row] + k);
#pragma GCC unroll 4
      for (int v = 0; v < kVectors; ++v) {
        sums[row * kVectors + v] = Format::add(sums[row * kVectors + v], x, filters[v]);
      }
    }
  }

#if HWY_TARGET == HWY_AVX3 || HWY_TARGET == HWY_AVX2
  // Adds (a0 + b1)(a1 + b0) for floats `k` and `k + 1` of each row and two rows of weights; see
  // paired_product.h.
  HWY_INLINE void add_pair(const float* const* rows, int64_t k, const float* weights) {
    Vector b[2 * kVectors];
#pragma GCC unroll 8
    for (int v = 0; v < 2 * kVectors; ++v) b[v] = hn::Load(kFloats, weights + v * kLanes);
#pragma GCC unroll 12
    for (int row = 0; row < kRows; ++row) {
      const Vector a0 = broadcast_word(rows[row] + k);
      const Vector a1 = broadcast_word(rows[row] + k + 1);
#pragma GCC unroll 4
      for (int v = 0; v < kVectors; ++v) {
        Vector& sum = sums[row * kVectors + v];
        sum = Format::add(sum, hn::Add(a0, b[kVectors + v]), hn::Add(a1, b[v]));
      }
    }
  }
#endif

  HWY_INLINE void store_to(float* result) const {
#pragma GCC unroll 24
    for (int i = 0; i < kRows * kVectors; ++i) hn::Store(sums[i], kFloats, result + i * kLanes);
  }
};

// Calls the `multiply` that was compiled for exactly this size.
template <class Tile, int kRows = kTileRows, int kVectors = kTileVectors, int kLeastRows = 1>
HWY_INLINE void multiply_tile(int64_t rows, int64_t vectors, Tile& tile, float* result) {
  if constexpr (kRows > kLeastRows) {
    if (rows < kRows)
      return multiply_tile<Tile, kRows - 1, kVectors, kLeastRows>(rows, vectors, tile, result);
  }
  if constexpr (kVectors > 1) {
    if (vectors < kVectors)
      return multiply_tile<Tile, kRows, kVectors - 1, kRows>(rows, vectors, tile, result);
  }
  tile.template multiply<kRows, kVectors>(result);
}

// Without a prefetch, the code that uses these cache lines would wait for each in turn.
template <int kLevel = kFirstLevel>
HWY_INLINE void prefetch_rows(const float* corner, int64_t stride, int64_t rows, int64_t columns) {
  for (int64_t row = 0; row < rows; ++row) {
    for (int64_t column = 0; column < columns; column += kFloatsPerCacheLine) {
      __builtin_prefetch(corner + row * stride + column, 0, kLevel);
    }
  }
}

}  // namespace nnferry::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
