#include "kernels/gemm/strided_product.h"

#include <algorithm>

#include "kernels/simd/quad.h"
#include "kernels/simd/targets.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/gemm/strided_product.cpp"
#include <hwy/foreach_target.h>

#include "kernels/simd/vector-inl.h"

HWY_BEFORE_NAMESPACE();
namespace nnferry::kernels::HWY_NAMESPACE {
namespace {

constexpr int kSumRows = 6;
constexpr int kSumVectors = HWY_TARGET == HWY_AVX3 || HWY_ARCH_ARM_A64 ? 4 : 2;
constexpr int64_t kPanelColumns = kSumVectors * kLanes;
// A copied panel fills half of the first-level cache, or a little more.
constexpr int64_t kPanelDepth = 128;
// The rows of `a` that are multiplied by all panels while they stay in the second-level cache.
constexpr int64_t kRowsPerBand = 64 * kSumRows;

struct Panel {
  const float* b;
  int64_t b_stride;
  int64_t depth;
  int64_t columns;  // of the output; `b` has whole vectors
  int64_t output_stride;
  bool continues;  // the output holds the sums of earlier panels
  float factor;
};

template <int kRows, int kVectors>
HWY_NOINLINE void multiply_rows(const Panel& panel, const MatrixView& a, float* HWY_RESTRICT c) {
  Vector sums[kRows * kVectors];
#pragma GCC unroll 24
  for (int i = 0; i < kRows * kVectors; ++i) sums[i] = hn::Zero(kFloats);
  const float* column_of_a = a.data;
  const float* row_of_b = panel.b;
  for (int64_t k = 0; k < panel.depth; ++k, column_of_a += a.strides.column, row_of_b += panel.b_stride) {
    Vector b[kVectors];
#pragma GCC unroll 4
    for (int v = 0; v < kVectors; ++v) b[v] = hn::LoadU(kFloats, row_of_b + v * kLanes);
#pragma GCC unroll 6
    for (int row = 0; row < kRows; ++row) {
      const Vector x = hn::Set(kFloats, column_of_a[row * a.strides.row]);
#pragma GCC unroll 4
      for (int v = 0; v < kVectors; ++v)
        sums[row * kVectors + v] = hn::MulAdd(x, b[v], sums[row * kVectors + v]);
    }
  }
  const int64_t last_count = panel.columns - (kVectors - 1) * kLanes;
#pragma GCC unroll 24
  for (int i = 0; i < kRows * kVectors; ++i) {
    float* to = c + i / kVectors * panel.output_stride + i % kVectors * kLanes;
    const int64_t count = i % kVectors == kVectors - 1 ? last_count : kLanes;
    const Vector sum = panel.continues ? hn::Add(sums[i], load(to, count)) : sums[i];
    store(hn::Mul(sum, hn::Set(kFloats, panel.factor)), to, count);
  }
}

template <int kVectors = kSumVectors>
void multiply_panel(const Panel& panel, MatrixView a, float* c, int64_t rows) {
  if constexpr (kVectors > 1) {
    if (panel.columns <= (kVectors - 1) * kLanes) return multiply_panel<kVectors - 1>(panel, a, c, rows);
  }
  int64_t row = 0;
  for (; row + kSumRows <= rows; row += kSumRows) {
    multiply_rows<kSumRows, kVectors>(panel, a.from(row, 0), c + row * panel.output_stride);
  }
  for (; row + 2 <= rows; row += 2) {
    multiply_rows<2, kVectors>(panel, a.from(row, 0), c + row * panel.output_stride);
  }
  if (row < rows) multiply_rows<1, kVectors>(panel, a.from(row, 0), c + row * panel.output_stride);
}

float dot(const float* a, const float* b, int64_t size) {
  constexpr int kChains = 4;
  Vector sums[kChains] = {hn::Zero(kFloats), hn::Zero(kFloats), hn::Zero(kFloats), hn::Zero(kFloats)};
  int64_t k = 0;
  for (; k + kChains * kLanes <= size; k += kChains * kLanes) {
#pragma GCC unroll 4
    for (int i = 0; i < kChains; ++i) {
      sums[i] = hn::MulAdd(load(a + k + i * kLanes, kLanes), load(b + k + i * kLanes, kLanes), sums[i]);
    }
  }
  for (; k < size; k += kLanes) {
    const int64_t count = std::min(kLanes, size - k);
    sums[0] = hn::MulAdd(load(a + k, count), load(b + k, count), sums[0]);
  }
  return hn::GetLane(hn::SumOfLanes(kFloats, hn::Add(hn::Add(sums[0], sums[1]), hn::Add(sums[2], sums[3]))));
}

// With so few rows or columns, transposing a panel would cost more than it saves.
bool prefers_dots(const StridedProduct& product, const MatrixView& a, const MatrixView& b) {
  return a.strides.column == 1 && b.strides.row == 1 && std::min(product.rows, product.columns) <= 3;
}

#if HWY_TARGET == HWY_SCALAR
void transpose_square(const float* from, int64_t /*from_stride*/, float* to, int64_t /*to_stride*/) {
  *to = *from;
}
#else
// Of kLanes rows and columns. Each round parts the even elements from the odd ones.
void transpose_square(const float* from, int64_t from_stride, float* to, int64_t to_stride) {
  Vector rows[kLanes];
#pragma GCC unroll 16
  for (int i = 0; i < kLanes; ++i) rows[i] = load(from + i * from_stride, kLanes);
#pragma GCC unroll 4
  for (int round = 1; round < kLanes; round *= 2) {
    Vector parted[kLanes];
#pragma GCC unroll 8
    for (int i = 0; i < kLanes / 2; ++i) {
      parted[i] = hn::ConcatEven(kFloats, rows[2 * i + 1], rows[2 * i]);
      parted[i + kLanes / 2] = hn::ConcatOdd(kFloats, rows[2 * i + 1], rows[2 * i]);
    }
#pragma GCC unroll 16
    for (int i = 0; i < kLanes; ++i) rows[i] = parted[i];
  }
#pragma GCC unroll 16
  for (int i = 0; i < kLanes; ++i) store(rows[i], to + i * to_stride, kLanes);
}
#endif

// Copies a transposed matrix in squares of that side, of which the last ones overlap.
template <int64_t kSide, auto kTranspose>
void copy_squares(MatrixView from, int64_t rows, int64_t columns, int64_t width, float* to) {
  for (int64_t next_column = 0; next_column < columns; next_column += kSide) {
    const int64_t column = std::min(next_column, columns - kSide);
    for (int64_t next_row = 0; next_row < rows; next_row += kSide) {
      const int64_t row = std::min(next_row, rows - kSide);
      kTranspose(from.from(row, column).data, from.strides.column, to + row * width + column, width);
    }
  }
}

}  // namespace

void copy_padded_rows(MatrixView from, int64_t rows, int64_t columns, int64_t width, float* to) {
  const int64_t side = std::min(rows, columns);
  if (from.strides.column == 1) {
    for (int64_t row = 0; row < rows; ++row) {
      for_each_vector(columns, [&](int64_t i, int64_t count) HWY_ATTR {
        store(load(from.from(row, i).data, count), to + row * width + i, count);
      });
    }
  } else if (from.strides.row == 1 && side >= kLanes) {
    copy_squares<kLanes, transpose_square>(from, rows, columns, width, to);
  } else if (from.strides.row == 1 && side >= 4) {
    copy_squares<4, transpose_quad>(from, rows, columns, width, to);
  } else {
    for (int64_t row = 0; row < rows; ++row) {
      for (int64_t column = 0; column < columns; ++column)
        to[row * width + column] = *from.from(row, column).data;
    }
  }
  for (int64_t row = 0; columns < width && row < rows; ++row) {
    for_each_vector(width - columns, [&](int64_t i, int64_t count) HWY_ATTR {
      store(hn::Zero(kFloats), to + row * width + columns + i, count);
    });
  }
}

void multiply_part(const StridedProduct& product, MatrixView a, MatrixView b, float* c, Range rows,
                   Range columns) {
  if (prefers_dots(product, a, b)) {
    for (int64_t row = rows.begin; row < rows.end; ++row) {
      for (int64_t column = columns.begin; column < columns.end; ++column) {
        c[row * product.output_stride + column] =
            product.factor * dot(a.from(row, 0).data, b.from(0, column).data, product.depth);
      }
    }
    return;
  }
  HWY_ALIGN float copy[kPanelDepth * kPanelColumns];
  // Rows that lie far apart compete for the same few cache sets.
  const bool worth_copying = b.strides.row > 2 * kPanelDepth && rows.size() > 4 * kSumRows;
  for (int64_t row = rows.begin; row < rows.end; row += kRowsPerBand) {
    for (int64_t k = 0; k < product.depth; k += kPanelDepth) {
      const int64_t depth = std::min(kPanelDepth, product.depth - k);
      for (int64_t column = columns.begin; column < columns.end; column += kPanelColumns) {
        Panel panel{.b = b.from(k, column).data,
                    .b_stride = b.strides.row,
                    .depth = depth,
                    .columns = std::min(kPanelColumns, columns.end - column),
                    .output_stride = product.output_stride,
                    .continues = k > 0,
                    .factor = k + depth == product.depth ? product.factor : 1};
        if (worth_copying || b.strides.column != 1 || panel.columns % kLanes != 0) {
          panel.b = copy;
          panel.b_stride = round_up(panel.columns, kLanes);
          copy_padded_rows(b.from(k, column), depth, panel.columns, panel.b_stride, copy);
        }
        multiply_panel(panel, a.from(row, k), c + row * product.output_stride + column,
                       std::min(kRowsPerBand, rows.end - row));
      }
    }
  }
}

}  // namespace nnferry::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace nnferry::kernels {

void multiply(const StridedProduct& product, MatrixView a, MatrixView b, float* c, Range rows,
              Range columns) {
  NNFERRY_DISPATCH(multiply_part)(product, a, b, c, rows, columns);
}

void copy_padded(MatrixView from, int64_t rows, int64_t columns, int64_t width, float* to) {
  NNFERRY_DISPATCH(copy_padded_rows)(from, rows, columns, width, to);
}

}  // namespace nnferry::kernels
#endif
