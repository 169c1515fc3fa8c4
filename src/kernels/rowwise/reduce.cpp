#include "kernels/rowwise/reduce.h"

#include <algorithm>
#include <cmath>
#include <type_traits>

#include "kernels/simd/targets.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/rowwise/reduce.cpp"
#include <hwy/foreach_target.h>

#include "kernels/simd/vector-inl.h"

HWY_BEFORE_NAMESPACE();
namespace nnferry::kernels::HWY_NAMESPACE {
namespace {

// The compiler vectorizes these loops across columns. Sums are doubles, so they neither drift nor overflow.
constexpr int64_t kColumns = 128;

template <Reduction kReduction>
struct Fold {
  using enum Reduction;
  static constexpr bool kIsExtreme = kReduction == kMax || kReduction == kMin;
  using Total = std::conditional_t<kIsExtreme, float, double>;
  static constexpr Total kStart = kReduction == kMax ? -INFINITY : kReduction == kMin ? INFINITY : 0;

  static HWY_INLINE Total merge(Total total, Total x) {
    if (kReduction == kMax) return x > total || std::isnan(x) ? x : total;
    if (kReduction == kMin) return x < total || std::isnan(x) ? x : total;
    return total + x;
  }

  static HWY_INLINE Total add(Total total, Total x) {
    return merge(total, kReduction == kSumSquare ? x * x : kReduction == kL1 ? std::abs(x) : x);
  }

  static HWY_INLINE Total of_row(const float* row, int64_t length) {
    constexpr int64_t kWidth = 32;
    Total total = kStart;
    int64_t done = 0;
    if (length >= kWidth) {
      Total parts[kWidth];
      std::fill_n(parts, kWidth, kStart);
      for (; done + kWidth <= length; done += kWidth) {
#pragma GCC unroll 1
        for (int64_t i = 0; i < kWidth; ++i) parts[i] = add(parts[i], row[done + i]);
      }
      for (int64_t i = 0; i < kWidth / 2; ++i) parts[i] = merge(parts[i], parts[i + kWidth / 2]);
      for (int64_t i = 0; i < kWidth / 4; ++i) total = merge(total, merge(parts[i], parts[i + kWidth / 4]));
    }
    for (; done < length; ++done) total = add(total, row[done]);
    return total;
  }

  static void run(Reduction reduction, const float* input, int64_t length, int64_t inner, float* output,
                  Range results) {
    Total totals[kColumns];
    for (int64_t next = results.begin, count = 0; next < results.end; next += count) {
      count = std::min(kColumns, results.end - next);
      if (inner == 1) {
        for (int64_t i = 0; i < count; ++i) totals[i] = of_row(input + (next + i) * length, length);
      } else {
        count = std::min(count, inner - next % inner);
        const float* from = input + next / inner * length * inner + next % inner;
        std::fill_n(totals, count, kStart);
        for (int64_t row = 0; row < length; ++row) {
          for (int64_t i = 0; i < count; ++i) totals[i] = add(totals[i], from[row * inner + i]);
        }
      }
      for (int64_t i = 0; i < count; ++i) {
        const Total total = reduction == kMean ? totals[i] / static_cast<Total>(length) : totals[i];
        output[next + i] = static_cast<float>(reduction == kL2 ? std::sqrt(total) : total);
      }
    }
  }
};

HWY_INLINE bool beats(float a, float b) { return !(a <= b) && !std::isnan(b); }

HWY_INLINE void filter_vector(const AxisFilter::Tap* taps, int64_t tap_count, const float* from,
                              int64_t inner, float* to, int64_t count) {
  Vector sum = hn::Zero(kFloats);
  for (int64_t i = 0; i < tap_count; ++i) {
    sum = hn::MulAdd(load(from + taps[i].index * inner, count), hn::Set(kFloats, taps[i].weight), sum);
  }
  store(sum, to, count);
}

}  // namespace

void reduce_axis(Reduction reduction, const float* input, int64_t length, int64_t inner, float* output,
                 Range results) {
  using enum Reduction;
  auto* run = &Fold<kSum>::run;
  if (reduction == kMax) run = &Fold<kMax>::run;
  if (reduction == kMin) run = &Fold<kMin>::run;
  if (reduction == kL1) run = &Fold<kL1>::run;
  if (reduction == kSumSquare || reduction == kL2) run = &Fold<kSumSquare>::run;
  run(reduction, input, length, inner, output, results);
}

void search_axis(ExtremeSearch search, const float* input, int64_t length, int64_t inner, int64_t* output,
                 Range results) {
  if (inner == 1) {
    for (int64_t row = results.begin; row < results.end; ++row) {
      const float* from = input + row * length;
      const float best = search.largest ? Fold<Reduction::kMax>::of_row(from, length)
                                        : Fold<Reduction::kMin>::of_row(from, length);
      int64_t index = search.prefer_last ? length - 1 : 0;
      while (from[index] != best && !std::isnan(from[index])) index += search.prefer_last ? -1 : 1;
      output[row] = index;
    }
    return;
  }
  const float sign = search.largest ? 1 : -1;
  float best[kColumns];
  for (int64_t next = results.begin, count = 0; next < results.end; next += count) {
    count = std::min({kColumns, results.end - next, inner - next % inner});
    const float* from = input + next / inner * length * inner + next % inner;
    std::fill_n(best, count, -INFINITY);
    std::fill_n(output + next, count, search.prefer_last ? length - 1 : 0);
    for (int64_t step = 0; step < length; ++step) {
      const int64_t row = search.prefer_last ? length - 1 - step : step;
      for (int64_t i = 0; i < count; ++i) {
        const float x = sign * from[row * inner + i];
        const bool wins = beats(x, best[i]);
        best[i] = wins ? x : best[i];
        output[next + i] = wins ? row : output[next + i];
      }
    }
  }
}

void filter_rows(const AxisFilter& filter, const float* input, int64_t inner, float* output, Range rows) {
  const int64_t length = std::ssize(filter.taps_of_output);
  const float* from = input + rows.begin / length * filter.input_length * inner;
  for (int64_t row = rows.begin, index = row % length; row < rows.end; ++row) {
    const Range range = filter.taps_of_output[index];
    const AxisFilter::Tap* taps = filter.taps.data() + range.begin;
    float* to = output + row * inner;
    if (inner == 1) {
      float sum = 0;
      for (int64_t i = 0; i < range.size(); ++i) sum += from[taps[i].index] * taps[i].weight;
      *to = sum;
    } else {
      int64_t done = 0;
      for (; done + kLanes <= inner; done += kLanes)
        filter_vector(taps, range.size(), from + done, inner, to + done, kLanes);
      if (done < inner) filter_vector(taps, range.size(), from + done, inner, to + done, inner - done);
    }
    if (++index == length) {
      index = 0;
      from += filter.input_length * inner;
    }
  }
}

// One pass in doubles. It sums the differences from the first row, which avoids cancellation where the
// variance is small.
void moments_of_columns(const float* input, int64_t rows, int64_t stride, int64_t columns, double* means,
                        double* squares) {
  for (int64_t first = 0; first < columns; first += kColumns) {
    const int64_t count = std::min(kColumns, columns - first);
    double origins[kColumns], sums[kColumns] = {}, squared[kColumns] = {};
    std::copy_n(input + first, count, origins);
    for (int64_t row = 0; row < rows; ++row) {
      for (int64_t i = 0; i < count; ++i) {
        const double distance = input[row * stride + first + i] - origins[i];
        sums[i] += distance;
        squared[i] += distance * distance;
      }
    }
    for (int64_t i = 0; i < count; ++i) {
      const double shift = sums[i] / static_cast<double>(rows);
      means[first + i] = origins[i] + shift;
      squares[first + i] = squared[i] - sums[i] * shift;
    }
  }
}

}  // namespace nnferry::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace nnferry::kernels {

void reduce(Reduction reduction, const float* input, int64_t length, int64_t inner, float* output,
            Range results) {
  NNFERRY_DISPATCH(reduce_axis)(reduction, input, length, inner, output, results);
}

void find_extreme(ExtremeSearch search, const float* input, int64_t length, int64_t inner, int64_t* output,
                  Range results) {
  NNFERRY_DISPATCH(search_axis)(search, input, length, inner, output, results);
}

void filter_axis(const AxisFilter& filter, const float* input, int64_t inner, float* output, Range rows) {
  NNFERRY_DISPATCH(filter_rows)(filter, input, inner, output, rows);
}

void column_moments(const float* input, int64_t rows, int64_t stride, int64_t columns, double* means,
                    double* squares) {
  NNFERRY_DISPATCH(moments_of_columns)(input, rows, stride, columns, means, squares);
}

}  // namespace nnferry::kernels
#endif
