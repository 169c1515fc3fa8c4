#include "kernels/movement/layout.h"

#include <algorithm>

#include "kernels/simd/quad.h"
#include "kernels/simd/targets.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/movement/layout.cpp"
#include <hwy/foreach_target.h>

#include "kernels/simd/vector-inl.h"

HWY_BEFORE_NAMESPACE();
namespace nnferry::kernels::HWY_NAMESPACE {
namespace {

// With so few planes, the compiler turns this loop into vector shuffles.
template <int kPlanes>
void interleave(const float* HWY_RESTRICT from, int64_t from_stride, float* HWY_RESTRICT to, int64_t count) {
  for (int64_t i = 0; i < count; ++i) {
    for (int plane = 0; plane < kPlanes; ++plane) to[i * kPlanes + plane] = from[plane * from_stride + i];
  }
}

template <int kPlanes>
void separate(const float* HWY_RESTRICT from, float* HWY_RESTRICT to, int64_t to_stride, int64_t count) {
  for (int64_t i = 0; i < count; ++i) {
    for (int plane = 0; plane < kPlanes; ++plane) to[plane * to_stride + i] = from[i * kPlanes + plane];
  }
}

void transpose_tile(const float* from, int64_t from_stride, float* to, int64_t to_stride, int64_t rows,
                    int64_t columns) {
  if (rows < 4 || columns < 4) {
    for (int64_t row = 0; row < rows; ++row) {
      for (int64_t column = 0; column < columns; ++column)
        to[column * to_stride + row] = from[row * from_stride + column];
    }
    return;
  }
  // The last 4x4 block along each side overlaps the one before, so no remainder loop is needed.
  for (int64_t next_column = 0; next_column < columns; next_column += 4) {
    const int64_t column = std::min(next_column, columns - 4);
    for (int64_t next_row = 0; next_row < rows; next_row += 4) {
      const int64_t row = std::min(next_row, rows - 4);
      transpose_quad(from + row * from_stride + column, from_stride, to + column * to_stride + row,
                     to_stride);
    }
  }
}

}  // namespace

void transpose_floats(const float* from, int64_t from_stride, float* to, int64_t to_stride, int64_t rows,
                      int64_t columns) {
  if (rows == 2 && to_stride == 2) return interleave<2>(from, from_stride, to, columns);
  if (rows == 3 && to_stride == 3) return interleave<3>(from, from_stride, to, columns);
  if (columns == 2 && from_stride == 2) return separate<2>(from, to, to_stride, rows);
  if (columns == 3 && from_stride == 3) return separate<3>(from, to, to_stride, rows);
  // Tiles of several cache lines each way, so that input and output both touch each cache line once, together
  // with its neighbours.
  constexpr int64_t kSide = 64;
  const auto tile = [&](int64_t top, int64_t left) HWY_ATTR {
    const float* corner = from + top * from_stride + left;
    const int64_t height = std::min(kSide, rows - top);
    const int64_t width = std::min(kSide, columns - left);
    // Rows that lie a multiple of a kilobyte apart would evict each other from the cache, so they are copied.
    const bool is_staged = from_stride % 256 == 0 && width == kSide;
    HWY_ALIGN float staged[kSide * kSide];
    for (int64_t row = 0; is_staged && row < height; ++row) {
      for (int64_t i = 0; i < kSide; i += kLanes)
        store(load(corner + row * from_stride + i, kLanes), staged + row * kSide + i, kLanes);
    }
    transpose_tile(is_staged ? staged : corner, is_staged ? kSide : from_stride, to + left * to_stride + top,
                   to_stride, height, width);
  };
  // The inner loop runs along the shorter side, which keeps the number of memory streams small.
  for (int64_t left = 0; rows <= columns && left < columns; left += kSide) {
    for (int64_t top = 0; top < rows; top += kSide) tile(top, left);
  }
  for (int64_t top = 0; rows > columns && top < rows; top += kSide) {
    for (int64_t left = 0; left < columns; left += kSide) tile(top, left);
  }
}

}  // namespace nnferry::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace nnferry::kernels {

void transpose_strided(const float* from, int64_t from_stride, float* to, int64_t to_stride, int64_t rows,
                       int64_t columns) {
  NNFERRY_DISPATCH(transpose_floats)(from, from_stride, to, to_stride, rows, columns);
}

void transpose(const float* input, int64_t rows, int64_t columns, float* output, Range some_rows,
               Range some_columns) {
  transpose_strided(input + some_rows.begin * columns + some_columns.begin, columns,
                    output + some_columns.begin * rows + some_rows.begin, rows, some_rows.size(),
                    some_columns.size());
}

void copy_rows(const float* input, int64_t columns, float* output, int64_t output_stride, Range rows) {
  for (int64_t row = rows.begin; row < rows.end; ++row) {
    copy_bytes(output + row * output_stride, input + row * columns, columns * sizeof(float));
  }
}

}  // namespace nnferry::kernels
#endif
