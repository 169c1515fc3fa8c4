// Balances the input of a paired product. Highway includes this file once per target.
#if defined(NNFERRY_KERNELS_PAIRED_ROWS_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef NNFERRY_KERNELS_PAIRED_ROWS_INL_H
#undef NNFERRY_KERNELS_PAIRED_ROWS_INL_H
#else
#define NNFERRY_KERNELS_PAIRED_ROWS_INL_H
#endif

#include <algorithm>

#include "kernels/conv/origins.h"
#include "kernels/paired/balance.h"
#include "kernels/paired/paired_product.h"
#include "kernels/simd/float_buffer.h"
#include "kernels/simd/math-inl.h"

HWY_BEFORE_NAMESPACE();
namespace nnferry::kernels::HWY_NAMESPACE {

#if HWY_TARGET == HWY_AVX3 || HWY_TARGET == HWY_AVX2
// Writes the part of a pixel's window that a block of the weights meets, and zeros up to `padded`.
inline void gather_window(const Convolution& convolution, const float* input, const Origin& origin,
                          Range part, int64_t padded, float* to) {
  const WindowAxis& y = convolution.window.y;
  const WindowAxis& x = convolution.window.x;
  const int64_t channels = convolution.layout.channels;
  const int64_t first_tap = part.begin / channels;
  int64_t line = first_tap / x.taps;
  int64_t column = first_tap % x.taps;
  for (int64_t at = 0, channel = part.begin % channels; at < part.size(); channel = 0) {
    const int64_t count = std::min(channels - channel, part.size() - at);
    const int64_t dy = line * y.dilation;
    const int64_t dx = column * x.dilation;
    const bool is_read = inside(origin.y + dy, y.input) && inside(origin.x + dx, x.input);
    const int64_t from = origin.offset + (dy * x.input + dx) * convolution.input_stride + channel;
    for_each_vector(count, [&](int64_t i, int64_t lanes) HWY_ATTR {
      store(is_read ? load(input + (from + i), lanes) : hn::Zero(kFloats), to + at + i, kLanes);
    });
    at += count;
    if (++column == x.taps) {
      column = 0;
      ++line;
    }
  }
  std::fill(to + part.size(), to + padded, 0.0F);
}

constexpr int kPairedRows = HWY_TARGET == HWY_AVX3 ? kMostPairedRows : kMostPairedRows / 2;
static_assert(kPairedBandRows % kPairedRows == 0);

// Rows whose values lie as [tile][cache line][row in tile][value], so that a tile reads one stream.
struct TiledRows {
  struct Row {
    float factor;    // by which its values were divided
    float pair_sum;  // of a0 a1
    int64_t place;   // in the band
  };

  float* values;
  int64_t count = 0;
  Row rows[kPairedBandRows];

  float* next_values(int64_t depth) const {
    const int64_t row = count % kPairedRows;
    return values + (count - row) * depth + row * kFloatsPerCacheLine;
  }
};

// One block of the rows of a band.
struct BalancedRows {
  TiledRows paired;
  TiledRows zeros;  // such as the padding of a dilated window
  TiledRows others;

  int64_t count() const { return paired.count + zeros.count + others.count; }

  // `depth` is whole cache lines.
  HWY_INLINE void add(const float* row, const float* channel_factors, int64_t depth) {
    const auto scaled = [&](int64_t k) HWY_ATTR {
      return hn::Mul(load(row + k, kLanes), hn::Load(kFloats, channel_factors + k));
    };
    constexpr int kVectors = kFloatsPerCacheLine / kLanes;
    Vector first[kVectors];
    Vector fourth[kVectors];
    for (int v = 0; v < kVectors; ++v) first[v] = fourth[v] = hn::Zero(kFloats);
    for (int64_t k = 0; k < depth; k += kFloatsPerCacheLine) {
      for (int v = 0; v < kVectors; ++v) {
        const Vector x = scaled(k + v * kLanes);
        const Vector square = hn::Mul(x, x);
        first[v] = hn::Add(first[v], hn::Abs(x));
        fourth[v] = hn::MulAdd(square, square, fourth[v]);
      }
    }
    const Moments moments{total(first), total(fourth)};
    if (!(moments.first < 0x1p100F)) return add_huge(row, channel_factors, depth);
    const int64_t place = count();
    if (moments.first == 0) {
      zeros.rows[zeros.count++] = {1, 0, place};
      return;
    }

    const std::optional<int> exponent = balancing_exponent(moments, depth);
    TiledRows& kind = exponent ? paired : others;
    float* to = kind.next_values(depth);
    const Vector inverse = math::splat(power_of_two(-exponent.value_or(0)));
    Vector products[kVectors];
    for (int v = 0; v < kVectors; ++v) products[v] = hn::Zero(kFloats);
    for (int64_t k = 0; k < depth; k += kFloatsPerCacheLine) {
      for (int v = 0; v < kVectors; ++v) {
        const Vector x = hn::Mul(scaled(k + v * kLanes), inverse);
        hn::Store(x, kFloats, to + k * kPairedRows + v * kLanes);
        products[v] = hn::MulAdd(x, hn::Reverse2(kFloats, x), products[v]);
      }
    }
    // Only the first lane of each group holds a0 a1.
    HWY_ALIGN static constexpr float kFirstOfGroup[] = {1, 0, 0, 0};
    for (int v = 0; v < kVectors; ++v)
      products[v] = hn::Mul(products[v], hn::LoadDup128(kFloats, kFirstOfGroup));
    kind.rows[kind.count++] = {power_of_two(exponent.value_or(0)), total(products), place};
  }

 private:
  // The channels' factors suit the largest filter, whose overflow must not reach the others.
  HWY_NOINLINE void add_huge(const float* row, const float* channel_factors, int64_t depth) {
    constexpr float kFactor = 0x1p48F;
    float* to = others.next_values(depth);
    for (int64_t k = 0; k < depth; ++k) {
      const int64_t lane = k % kFloatsPerCacheLine;
      to[(k - lane) * kPairedRows + lane] = row[k] / kFactor * channel_factors[k];
    }
    others.rows[others.count] = {kFactor, 0, count()};
    ++others.count;
  }

  template <int kVectors>
  static HWY_INLINE float total(const Vector (&parts)[kVectors]) {
    Vector sum = parts[0];
    for (int v = 1; v < kVectors; ++v) sum = hn::Add(sum, parts[v]);
    return hn::GetLane(hn::SumOfLanes(kFloats, sum));
  }
};
#endif

}  // namespace nnferry::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
