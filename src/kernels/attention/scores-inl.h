// From attention's scores to their weights. Highway includes this file once per target.
#if defined(NNFERRY_KERNELS_SCORES_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef NNFERRY_KERNELS_SCORES_INL_H
#undef NNFERRY_KERNELS_SCORES_INL_H
#else
#define NNFERRY_KERNELS_SCORES_INL_H
#endif

#include <algorithm>
#include <cmath>
#include <limits>

#include "kernels/attention/attention.h"
#include "kernels/simd/math-inl.h"

HWY_BEFORE_NAMESPACE();
namespace nnferry::kernels::HWY_NAMESPACE::scores {

using math::kInfinity;
using math::splat;

constexpr int64_t kMostRows = 12;
constexpr float kLowest = std::numeric_limits<float>::lowest();
constexpr float kLog2OfE = 1.44269504F;

// The products of some queries with some keys. Each row has room for whole vectors.
struct Rows {
  Range queries;
  Range keys;
  float* data;
  int64_t stride;

  float* row(int64_t index) const { return data + index * stride; }
  int64_t padded_size() const { return round_up(keys.size(), kLanes); }
};

inline Range visible_keys(const Attention& attention, const AttentionHead& head, int64_t query) {
  const int64_t position = head.first_query + (attention.queries_are_heads ? 0 : query);
  const bool sees_all = attention.masking.future_is_lowest && query + 1 == attention.queries;
  const int64_t end = sees_all ? head.valid_keys
                               : std::clamp<int64_t>(position + attention.keys_after + 1, 0, head.valid_keys);
  return {std::clamp<int64_t>(position - attention.keys_before, 0, end), end};
}

// Replaces each x of some vectors with 2^((x - top) * factor), where that exponent is not positive, and adds
// them to `sum`. A result that would be subnormal is zero. The vectors take each step together, since the
// steps of one depend on each other.
template <int kVectors>
HWY_INLINE Vector exponentiate_vectors(float* data, Vector top, Vector factor, Vector sum) {
  constexpr float kRounder = math::kExponentRounder;
  Vector rounded[kVectors];
  Vector rest[kVectors];
  Vector mantissa[kVectors];
#pragma GCC unroll 4
  for (int v = 0; v < kVectors; ++v) {
    const Vector x = hn::Sub(hn::Load(kFloats, data + v * kLanes), top);
    rounded[v] = hn::MulAdd(x, factor, splat(kRounder));
    rest[v] = hn::MulAdd(x, factor, hn::Sub(splat(kRounder), rounded[v]));
    mantissa[v] = splat(math::kExp2Coefficients[0]);
  }
#pragma GCC unroll 20
  for (int i = kVectors; i < 6 * kVectors; ++i) {
    const int v = i % kVectors;
    mantissa[v] = hn::MulAdd(mantissa[v], rest[v], splat(math::kExp2Coefficients[i / kVectors]));
  }
#pragma GCC unroll 4
  for (int v = 0; v < kVectors; ++v) {
    const Vector power = hn::BitCast(kFloats, hn::ShiftLeft<23>(hn::BitCast(math::kIntegers, rounded[v])));
    const Vector weight =
        hn::IfThenZeroElse(hn::Lt(rounded[v], splat(kRounder - 125)), hn::Mul(mantissa[v], power));
    hn::Store(weight, kFloats, data + v * kLanes);
    sum = hn::Add(sum, weight);
  }
  return sum;
}

// Scales, caps and masks the scores of `keys`, of which `row` holds the first.
HWY_INLINE void apply_masks(const Attention& attention, const AttentionHead& head, int64_t query, Range keys,
                            float* row) {
  const float* mask = head.mask.data ? head.mask.from(query, keys.begin).data : nullptr;
  const float* penalties = head.penalties.data ? head.penalties.from(query, keys.begin).data : nullptr;
  const Masking masking = attention.masking;
  const float cap = attention.softcap;
  const Vector factor = splat(cap > 0 ? attention.factor / cap : attention.factor);
  for_each_vector(keys.size(), [&](int64_t i, int64_t count) HWY_ATTR {
    Vector score = hn::Mul(load(row + i, count), factor);
    if (cap > 0) score = hn::Mul(math::tanh(score), splat(cap));
    if (penalties) {
      const Vector penalty = load(penalties + i, count);
      score = masking.penalties_replace ? hn::IfThenElse(hn::Eq(penalty, splat(0)), score, penalty)
                                        : hn::Add(score, penalty);
    }
    if (mask) {
      const Vector term = load(mask + i, count);
      score = hn::Add(score, term);
      if (masking.overrides_scores) score = hn::IfThenElse(hn::Eq(term, splat(-kInfinity)), term, score);
    }
    store(score, row + i, count);
  });
}

// It may overlook NaN, which shows in the sum of the weights anyway.
HWY_INLINE float largest(const float* row, int64_t size) {
  Vector even = splat(-kInfinity);
  Vector odd = hn::Load(kFloats, row + size - kLanes);
  for (int64_t i = 0; i + 2 * kLanes <= size; i += 2 * kLanes) {
    even = hn::Max(even, hn::Load(kFloats, row + i));
    odd = hn::Max(odd, hn::Load(kFloats, row + i + kLanes));
  }
  return hn::GetLane(hn::MaxOfLanes(kFloats, hn::Max(even, odd)));
}

// Returns their sum. Long rows go in stretches, so that rounding errors do not pile up.
HWY_INLINE float exponentiate_row(float* row, int64_t size, float top, float factor) {
  constexpr int64_t kStretch = 128 * kLanes;
  Vector total = hn::Zero(kFloats);
  for (int64_t first = 0; first < size; first += kStretch) {
    Vector sum = hn::Zero(kFloats);
    const int64_t end = std::min(first + kStretch, size);
    int64_t i = first;
    for (; i + 4 * kLanes <= end; i += 4 * kLanes)
      sum = exponentiate_vectors<4>(row + i, splat(top), splat(factor), sum);
    for (; i < end; i += kLanes) sum = exponentiate_vectors<1>(row + i, splat(top), splat(factor), sum);
    total = hn::Add(total, sum);
  }
  return hn::GetLane(hn::SumOfLanes(kFloats, total));
}

// Softmax in place, except that each row is still to be multiplied by its entry of `factors`, which is
// cheaper after the product with the values. Each pass takes all rows, so that their latencies overlap.
inline void weigh(const Attention& attention, const AttentionHead& head, const Rows& rows, float* factors) {
  const Masking& masking = attention.masking;
  const int64_t size = rows.padded_size();
  const int64_t count = rows.queries.size();
  // The factor of plain scores joins that of the exponent.
  const bool is_plain = !head.mask.data && !head.penalties.data && !head.sinks.data &&
                        attention.softcap == 0 && attention.factor > 1e-6F && attention.factor <= 1;
  for (int64_t index = 0; index < count; ++index) {
    float* row = rows.row(index);
    const Range visible = visible_keys(attention, head, rows.queries.begin + index);
    const Range places{visible.begin - rows.keys.begin, visible.end - rows.keys.begin};
    if (!is_plain) apply_masks(attention, head, rows.queries.begin + index, visible, row + places.begin);
    std::fill(row, row + places.begin, -kInfinity);
    std::fill(row + places.end, row + size, -kInfinity);
    if (masking.future_is_lowest) std::fill(row + places.end, row + rows.keys.size(), kLowest);
  }
  float tops[kMostRows];
  for (int64_t index = 0; index < count; ++index) tops[index] = largest(rows.row(index), size);
  for (int64_t index = 0; index < count; ++index) {
    float* row = rows.row(index);
    const float sink = head.sinks.data ? *head.sinks.from(rows.queries.begin + index, 0).data : -kInfinity;
    const float top = std::max(tops[index], sink);
    const bool is_masked =
        masking.zeroes_masked_rows && top <= kLowest && std::count(row, row + size, -kInfinity) == size;
    float sum = exponentiate_row(row, size, top, is_plain ? attention.factor * kLog2OfE : kLog2OfE);
    if (head.sinks.data) sum += std::exp(sink - top);
    if (is_masked || (masking.zeroes_nan_rows && std::isnan(sum))) {
      std::fill_n(row, size, 0.0F);
      sum = 1;
    }
    factors[index] = 1 / sum;
  }
}

}  // namespace nnferry::kernels::HWY_NAMESPACE::scores
HWY_AFTER_NAMESPACE();

#endif
