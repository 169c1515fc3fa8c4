// Balances the weights of a paired product, and decides which panels are paired.

#include <algorithm>
#include <bit>
#include <limits>
#include <optional>

#include "kernels/paired/balance.h"
#include "kernels/paired/paired_product.h"
#include "kernels/simd/float_buffer.h"
#include "kernels/simd/targets.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/paired/paired_packing.cpp"
#include <hwy/foreach_target.h>

#include "kernels/simd/math-inl.h"

HWY_BEFORE_NAMESPACE();
namespace nnferry::kernels::HWY_NAMESPACE {

#if HWY_TARGET == HWY_AVX3 || HWY_TARGET == HWY_AVX2
namespace {

using math::splat;

constexpr int64_t kWidth = kPairedVectors * kLanes;
constexpr float kNotPaired = std::numeric_limits<float>::quiet_NaN();

// The largest power of two that is at most x. The limits leave room for the factors that follow.
HWY_INLINE Vector floor_power(Vector x) {
  return hn::Min(hn::Max(hn::And(x, splat(math::kInfinity)), splat(0x1p-100F)), splat(0x1p96F));
}

// A weight that is not finite counts as 1.
HWY_INLINE Vector size_of(const float* weights) {
  const Vector size = hn::Abs(hn::Load(kFloats, weights));
  return hn::IfThenElse(hn::Lt(size, splat(math::kInfinity)), size, splat(1));
}

// Inputs after a Relu are all positive. With scattered signs, the sum of a0 a1 stays small all the same.
float sign_of_channel(int64_t channel) {
  return channel % kPairGroup == 0 && std::popcount(static_cast<uint64_t>(channel)) % 2 == 1 ? -1 : 1;
}

// Of a vector of filters.
struct FilterStatistics {
  HWY_ALIGN float first[kLanes];
  HWY_ALIGN float fourth[kLanes];
  HWY_ALIGN float fractions[kLanes];  // zero if the weights are integers, or short fixed-point numbers

  // Sums of integers are exact without pairs, and a model may rely on that.
  std::optional<int> balancing_exponent(int64_t lane, int64_t depth) const {
    if (fractions[lane] == 0) return std::nullopt;
    return kernels::balancing_exponent({first[lane], fourth[lane]}, depth);
  }
};

// The error follows a filter's large weights, so a row must not be able to meet only small ones. This counts
// the balanced weights below each of three sizes. Trained weights stay within the limits.
class SmallWeights {
 public:
  HWY_INLINE SmallWeights() : counts_{splat(0), splat(0), splat(0)} {}

  HWY_INLINE void add(Vector weight) {
    for (int i = 0; i < 3; ++i)
      counts_[i] =
          hn::Add(counts_[i], hn::IfThenElseZero(hn::Lt(hn::Abs(weight), splat(kSizes[i])), splat(1)));
  }

  // Channels that no filter reads do not count.
  HWY_INLINE hn::Mask<Floats> are_too_many(float live_channels, float dead_channels) const {
    const auto exceeds = [&](int i, float most)
                             HWY_ATTR { return hn::Gt(counts_[i], splat(dead_channels + most)); };
    return hn::Or(exceeds(0, 5), hn::Or(exceeds(1, live_channels / 10), exceeds(2, live_channels * 3 / 8)));
  }

 private:
  static constexpr float kSizes[] = {0x1p-11F, 0x1p-7F, 0x1p-4F};

  Vector counts_[3];
};

// Divides each weight by the factors of its channel and its filter. Those of zeros alone are zero.
class BlockBalancer {
 public:
  BlockBalancer(const PairedLayout& layout, int64_t block, float* packed)
      : layout_(layout),
        block_(block),
        depth_(layout.padded_depth(block)),
        packed_(packed),
        channel_factors_(packed + layout.block_offset(block)) {}

  void balance() {
    // A second round corrects sizes that a few large filters or channels dominated in the first.
    std::fill_n(inverses_, depth_, 1.0F);
    measure_channels();
    measure_channels();
    Vector largest = splat(0x1p-126F);
    for_each_column([&](float* header) HWY_ATTR { largest = hn::Max(largest, balance_filters(header)); });

    // The channels carry the size, so that an input times its factor is about as large as its products. The
    // limit keeps the factor of the smallest filter from vanishing.
    const float common = std::min(hn::GetLane(hn::MaxOfLanes(kFloats, largest)), 0x1p20F);
    for_each_column([&](float* header) HWY_ATTR {
      hn::Store(hn::Div(hn::Load(kFloats, header), splat(common)), kFloats, header);
    });
    for (int64_t k = 0; k < depth_; ++k) channel_factors_[k] *= common;
  }

 private:
  // Calls work(header) for each vector of filters. Its sums follow at kWidth, and then its weights.
  template <class Work>
  HWY_INLINE void for_each_column(const Work& work) const {
    for (int64_t panel = 0; panel < layout_.panels(); ++panel) {
      for (int64_t column = 0; column < kWidth; column += kLanes)
        work(packed_ + layout_.panel_offset(block_, panel) + column);
    }
  }

  static float* weights_of(float* header, int64_t channel) { return header + (2 + channel) * kWidth; }

  // About the mean size of each filter's weights, once the channels are balanced.
  HWY_INLINE Vector filter_sizes(float* header) const {
    Vector even = hn::Zero(kFloats);
    Vector odd = even;
    for (int64_t k = 0; k < depth_; k += 2) {
      even = hn::MulAdd(size_of(weights_of(header, k)), splat(inverses_[k]), even);
      odd = hn::MulAdd(size_of(weights_of(header, k + 1)), splat(inverses_[k + 1]), odd);
    }
    return floor_power(hn::Div(hn::Add(even, odd), splat(static_cast<float>(depth_))));
  }

  void measure_channels() {
    Vector sums[kPairedBlockDepth];
    for (int64_t k = 0; k < depth_; ++k) sums[k] = hn::Zero(kFloats);
    for_each_column([&](float* header) HWY_ATTR {
      const Vector inverse = hn::Div(splat(1), filter_sizes(header));
      for (int64_t k = 0; k < depth_; ++k)
        sums[k] = hn::MulAdd(size_of(weights_of(header, k)), inverse, sums[k]);
    });
    dead_channels_ = 0;
    for (int64_t k = 0; k < depth_; ++k) {
      const float sum = hn::GetLane(hn::SumOfLanes(kFloats, sums[k]));
      const int exponent = exponent_of(sum / static_cast<float>(layout_.filters));
      inverses_[k] = power_of_two(-exponent);
      signed_inverses_[k] = sign_of_channel(k) * inverses_[k];
      channel_factors_[k] = sum == 0 ? 0 : sign_of_channel(k) * power_of_two(exponent);
      dead_channels_ += sum == 0 ? 1 : 0;
    }
  }

  HWY_INLINE FilterStatistics divide_weights(float* header, Vector sizes) const {
    const Vector inverse = hn::Div(splat(1), sizes);
    Vector first = hn::Zero(kFloats);
    Vector fourth = first;
    Vector fractions = first;
    const Vector steps_per_unit = hn::Max(hn::Mul(inverse, splat(0x1p12F)), splat(1));
    for (int64_t k = 0; k < depth_; ++k) {
      float* at = weights_of(header, k);
      const Vector steps = hn::Mul(hn::Load(kFloats, at), steps_per_unit);
      fractions = hn::Add(fractions, hn::AbsDiff(steps, hn::Round(steps)));
      const Vector weight = hn::Mul(hn::Mul(hn::Load(kFloats, at), splat(signed_inverses_[k])), inverse);
      hn::Store(weight, kFloats, at);
      const Vector square = hn::Mul(weight, weight);
      first = hn::Add(first, hn::Abs(weight));
      fourth = hn::MulAdd(square, square, fourth);
    }
    FilterStatistics statistics;
    hn::Store(first, kFloats, statistics.first);
    hn::Store(fourth, kFloats, statistics.fourth);
    hn::Store(fractions, kFloats, statistics.fractions);
    return statistics;
  }

  // Writes the header, and returns its factors.
  Vector balance_filters(float* header) const {
    const Vector sizes = filter_sizes(header);
    const FilterStatistics statistics = divide_weights(header, sizes);
    HWY_ALIGN float inverses[kLanes];
    for (int64_t lane = 0; lane < kLanes; ++lane) {
      const bool is_dead = statistics.first[lane] == 0;
      const std::optional<int> exponent = statistics.balancing_exponent(lane, depth_);
      const int step = exponent.value_or(0);
      inverses[lane] = power_of_two(-step);
      header[lane] = is_dead ? 0 : power_of_two(step);
      header[kWidth + lane] = exponent || is_dead ? 0 : kNotPaired;
    }
    const Vector inverse = hn::Load(kFloats, inverses);
    Vector sums = hn::Load(kFloats, header + kWidth);
    SmallWeights small;
    for (int64_t k = 0; k < depth_; k += kPairGroup) {
      Vector group[kPairGroup];
      for (int64_t i = 0; i < kPairGroup; ++i) {
        group[i] = hn::Mul(hn::Load(kFloats, weights_of(header, k + i)), inverse);
        hn::Store(group[i], kFloats, weights_of(header, k + i));
        small.add(group[i]);
      }
      sums = hn::MulAdd(group[0], group[1], sums);
    }
    const Vector factors = hn::Mul(hn::Load(kFloats, header), sizes);
    hn::Store(factors, kFloats, header);
    const auto is_uneven =
        small.are_too_many(static_cast<float>(depth_ - dead_channels_), static_cast<float>(dead_channels_));
    const auto is_live = hn::Gt(factors, splat(0));
    hn::Store(hn::IfThenElse(hn::And(is_uneven, is_live), splat(kNotPaired), sums), kFloats, header + kWidth);
    return factors;
  }

  const PairedLayout& layout_;
  int64_t block_;
  int64_t depth_;
  float* packed_;
  float* channel_factors_;
  float inverses_[kPairedBlockDepth] = {};
  float signed_inverses_[kPairedBlockDepth] = {};
  int64_t dead_channels_ = 0;
};

}  // namespace

void balance_block(const PairedLayout& layout, int64_t block, float* packed) {
  BlockBalancer(layout, block, packed).balance();
}
#else
void balance_block(const PairedLayout&, int64_t, float*) {}
#endif

}  // namespace nnferry::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace nnferry::kernels {

void pack_paired(const PackedLayout& plain, const WeightSource& source, float* packed) {
  const PairedLayout layout(plain);
  const int64_t width = layout.panel_width;
  FloatBuffer rows(layout.depth * width);
  for (int64_t panel = 0; panel < layout.panels(); ++panel) {
    pack_block(source, layout.filters_of(panel), {0, plain.channels}, plain.taps, width, rows.data());
    for (int64_t block = 0; block < layout.blocks(); ++block) {
      const Range channels = layout.channels_of(block);
      float* to = packed + layout.panel_offset(block, panel) + layout.panel_header();
      float* end = std::copy_n(rows.data() + channels.begin * width, channels.size() * width, to);
      std::fill(end, to + layout.padded_depth(block) * width, 0.0F);
    }
  }
  for (int64_t block = 0; block < layout.blocks(); ++block)
    NNFERRY_DISPATCH(balance_block)(layout, block, packed);
}

}  // namespace nnferry::kernels
#endif
