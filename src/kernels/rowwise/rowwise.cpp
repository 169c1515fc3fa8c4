#include "kernels/rowwise/rowwise.h"

#include <algorithm>
#include <cmath>

#include "kernels/simd/targets.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/rowwise/rowwise.cpp"
#include <hwy/foreach_target.h>

#include "kernels/simd/math-inl.h"

HWY_BEFORE_NAMESPACE();
namespace nnferry::kernels::HWY_NAMESPACE {
namespace {

using math::kInfinity;
using math::splat;

HWY_INLINE Vector first_or(Vector x, int64_t count, float rest) {
  return count == kLanes ? x : hn::IfThenElse(hn::FirstN(kFloats, count), x, splat(rest));
}

// Adds up term(offset, count). Long rows go in stretches, so that rounding errors do not pile up.
template <class Term>
HWY_INLINE double sum_over(int64_t size, const Term& term) {
  constexpr int64_t kStretch = 128 * kLanes;
  double total = 0;
  for (int64_t first = 0; first < size; first += kStretch) {
    Vector sum = hn::Zero(kFloats);
    for_each_vector(std::min(kStretch, size - first), [&](int64_t i, int64_t count) HWY_ATTR {
      sum = hn::Add(sum, first_or(term(first + i, count), count, 0));
    });
    total += hn::GetLane(hn::SumOfLanes(kFloats, sum));
  }
  return total;
}

// It may overlook NaN, which shows in the sum of the exponentials anyway.
HWY_INLINE float row_maximum(const float* x, int64_t size) {
  Vector top = splat(-kInfinity);
  for_each_vector(size, [&](int64_t i, int64_t count) HWY_ATTR {
    top = hn::Max(top, first_or(load(x + i, count), count, -kInfinity));
  });
  return hn::GetLane(hn::MaxOfLanes(kFloats, top));
}

// Returns the factor that makes the results add up to one.
HWY_INLINE float exponentiate(const float* x, int64_t size, float top, float* y) {
  const double sum = sum_over(size, [&](int64_t i, int64_t count) HWY_ATTR {
    const Vector power = math::exp(hn::Sub(load(x + i, count), splat(top)));
    store(power, y + i, count);
    return power;
  });
  return 1 / static_cast<float>(sum);
}

// For the rows whose squares leave the range of a float.
void normalize_in_doubles(const RowNormalization& norm, const float* x, const float* scale,
                          const float* shift, float* y) {
  const auto size = static_cast<double>(norm.columns);
  double sum = 0;
  for (int64_t i = 0; norm.centers && i < norm.columns; ++i) sum += x[i];
  const double mean = sum / size;
  double squares = 0;
  for (int64_t i = 0; i < norm.columns; ++i) squares += (x[i] - mean) * (x[i] - mean);
  const double factor = 1 / std::sqrt(squares / size + norm.epsilon);
  for (int64_t i = 0; i < norm.columns; ++i) {
    y[i] = static_cast<float>((x[i] - mean) * factor * (scale ? scale[i] : 1) + (shift ? shift[i] : 0));
  }
}

// The mean is held in two floats, since it may be far larger than the deviations.
struct RowMoments {
  float rough_mean;
  float rest_of_mean;
  double spread;  // the variance plus epsilon
};

// Each pass takes all rows, so that the latencies of their sums overlap.
HWY_INLINE void find_moments(const RowNormalization& norm, const float* x, int64_t rows,
                             RowMoments* moments) {
  const double share = 1 / static_cast<double>(norm.columns);
  const auto mean_of = [&](int64_t row, const auto& term) HWY_ATTR {
    const float* values = x + row * norm.columns;
    return share * sum_over(norm.columns,
                            [&](int64_t i, int64_t count) HWY_ATTR { return term(load(values + i, count)); });
  };
  std::fill_n(moments, rows, RowMoments{});
  for (int64_t row = 0; norm.centers && row < rows; ++row)
    moments[row].rough_mean = static_cast<float>(mean_of(row, [](Vector value) HWY_ATTR { return value; }));
  for (int64_t row = 0; norm.centers && row < rows; ++row) {
    const Vector rough = splat(moments[row].rough_mean);
    moments[row].rest_of_mean =
        static_cast<float>(mean_of(row, [&](Vector value) HWY_ATTR { return hn::Sub(value, rough); }));
  }
  for (int64_t row = 0; row < rows; ++row) {
    const Vector rough = splat(moments[row].rough_mean);
    const Vector rest = splat(moments[row].rest_of_mean);
    moments[row].spread = norm.epsilon + mean_of(row, [&](Vector value) HWY_ATTR {
                            const Vector deviation = hn::Sub(hn::Sub(value, rough), rest);
                            return hn::Mul(deviation, deviation);
                          });
  }
}

HWY_INLINE void normalize_row(const RowNormalization& norm, const RowMoments moments, const float* x,
                              const float* scale, const float* shift, float* y) {
  if (!(moments.spread > 1e-30 && moments.spread < 1e30))
    return normalize_in_doubles(norm, x, scale, shift, y);
  const Vector factor = splat(1 / std::sqrt(static_cast<float>(moments.spread)));
  for_each_vector(norm.columns, [&](int64_t i, int64_t count) HWY_ATTR {
    const Vector deviation =
        hn::Sub(hn::Sub(load(x + i, count), splat(moments.rough_mean)), splat(moments.rest_of_mean));
    Vector value = hn::Mul(deviation, factor);
    if (scale) value = hn::Mul(value, load(scale + i, count));
    if (shift) value = hn::Add(value, load(shift + i, count));
    store(value, y + i, count);
  });
}

}  // namespace

void softmax_rows(const float* x, int64_t rows, int64_t columns, float* y) {
  for (int64_t row = 0; row < rows; ++row, x += columns, y += columns) {
    const Vector factor = splat(exponentiate(x, columns, row_maximum(x, columns), y));
    for_each_vector(columns, [&](int64_t i, int64_t count)
                                 HWY_ATTR { store(hn::Mul(load(y + i, count), factor), y + i, count); });
  }
}

void log_softmax_rows(const float* x, int64_t rows, int64_t columns, float* y) {
  for (int64_t row = 0; row < rows; ++row, x += columns, y += columns) {
    const Vector top = splat(row_maximum(x, columns));
    // Each largest element adds exactly 1. They are counted apart, so that the small terms are not rounded
    // away.
    int64_t tops = 0;
    const double others = sum_over(columns, [&](int64_t i, int64_t count) HWY_ATTR {
      const Vector below = first_or(hn::Sub(load(x + i, count), top), count, -1);
      const auto is_top = hn::Eq(below, hn::Zero(kFloats));
      tops += static_cast<int64_t>(hn::CountTrue(kFloats, is_top));
      return hn::IfThenZeroElse(is_top, math::exp(below));
    });
    const Vector log_sum = splat(static_cast<float>(std::log1p(others + static_cast<double>(tops - 1))));
    for_each_vector(columns, [&](int64_t i, int64_t count) HWY_ATTR {
      store(hn::Sub(hn::Sub(load(x + i, count), top), log_sum), y + i, count);
    });
  }
}

void normalize_each_row(const RowNormalization norm, const float* x, int64_t rows, const float* scale,
                        const float* shift, float* y) {
  constexpr int64_t kRowsTogether = 4;
  for (int64_t first = 0; first < rows; first += kRowsTogether) {
    const int64_t count = std::min(kRowsTogether, rows - first);
    RowMoments moments[kRowsTogether];
    find_moments(norm, x + first * norm.columns, count, moments);
    for (int64_t row = first; row < first + count; ++row)
      normalize_row(norm, moments[row - first], x + row * norm.columns, scale, shift, y + row * norm.columns);
  }
}

}  // namespace nnferry::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace nnferry::kernels {

void softmax(const float* input, int64_t rows, int64_t columns, float* output) {
  NNFERRY_DISPATCH(softmax_rows)(input, rows, columns, output);
}

void log_softmax(const float* input, int64_t rows, int64_t columns, float* output) {
  NNFERRY_DISPATCH(log_softmax_rows)(input, rows, columns, output);
}

void normalize_rows(const RowNormalization& normalization, const float* input, int64_t rows,
                    const float* scale, const float* shift, float* output) {
  NNFERRY_DISPATCH(normalize_each_row)(normalization, input, rows, scale, shift, output);
}

}  // namespace nnferry::kernels
#endif
