#include "lossy/quantize/weight_grid.h"

#include <algorithm>
#include <cmath>

#include "kernels/simd/range.h"
#include "lossy/range.h"

namespace nnferry::lossy::quant {
namespace {

// Two such weights times inputs of 255 just fit 16 bits.
constexpr int kLargestPair = 128;
constexpr float kLeastScale = 1e-20F;
// The shares of a block's range that are tried. Clipping its extremes makes the steps finer for all others.
constexpr float kShrinkages[] = {1, 0.96F, 0.92F, 0.88F, 0.84F, 0.8F};

int nearest_within(float value, int lowest, int highest) {
  // Once positive, truncation rounds down, which is much faster than a call of std::round.
  const float offset = std::clamp<float>(value, lowest, highest) - static_cast<float>(lowest);
  return static_cast<int>(2 * offset + 1) / 2 + lowest;
}

}  // namespace

WeightGrid::WeightGrid(const Layer& layer, WeightFormat format, std::span<const float> matrix,
                       std::span<const float> importance, std::span<const float> least_scales)
    : layer_(layer),
      format_(format),
      lowest_(format.has_zero_points() ? -8 : -INT8_MAX),
      highest_(format.has_zero_points() ? 7 : INT8_MAX) {
  if (format.limits_pairs && !layer.is_depthwise()) {
    has_pairs_ = layer.channels % 2 == 0;
    // Otherwise runtimes differ in which weights they pair.
    if (!has_pairs_) lowest_ = -(highest_ = kLargestPair / 2);
  }
  if (format.block_size > 0)
    blocks_per_filter_ = kernels::divide_up(layer.channels, format.block_size) * layer.taps;
  scales_.resize(layer.filters * blocks_per_filter_);
  zero_points_.resize(scales_.size());
  std::vector<float> weights;
  std::vector<float> costs;
  for (int64_t filter = 0; filter < layer.filters; ++filter) {
    const std::span<const float> row = matrix.subspan(filter * layer.columns(), layer.columns());
    if (format.block_size == 0) {
      fit_filter(row, filter, least_scales.empty() ? 0 : least_scales[filter]);
      continue;
    }
    const int64_t first_column = filter / layer.filters_per_group() * layer.columns();
    for (int64_t block = 0; block < blocks_per_filter_; ++block) {
      weights.clear();
      costs.clear();
      const int64_t first = block / layer.taps * format.block_size;
      for (int64_t channel = first; channel < std::min(layer.channels, first + format.block_size);
           ++channel) {
        weights.push_back(row[channel * layer.taps + block % layer.taps]);
        costs.push_back(importance[first_column + channel * layer.taps + block % layer.taps]);
      }
      fit_block(weights, costs, filter * blocks_per_filter_ + block);
    }
  }
}

void WeightGrid::fit_filter(std::span<const float> weights, int64_t filter, float least_scale) {
  float largest = 0;
  for (const float weight : weights) largest = std::max(largest, std::abs(weight));
  float largest_pair = 0;
  for (int64_t first = 0; has_pairs_ && first < layer_.columns(); first += 2 * layer_.taps) {
    for (int64_t index = first; index < first + layer_.taps; ++index)
      largest_pair = std::max(largest_pair, std::abs(weights[index] / 2 + weights[index + layer_.taps] / 2));
  }
  scales_[filter] = std::max({largest / static_cast<float>(highest_), largest_pair / (kLargestPair / 2.0F),
                              least_scale, kLeastScale});
}

void WeightGrid::fit_block(std::span<const float> weights, std::span<const float> importance,
                           int64_t position) {
  Range range;
  for (const float weight : weights) range.include(weight);
  scales_[position] = std::max(range.peak() / static_cast<float>(highest_), kLeastScale);
  if (!format_.has_zero_points()) return;
  const auto steps = static_cast<float>(highest_ - lowest_);
  double least_error = INFINITY;
  for (const float share : kShrinkages) {
    const float scale = std::max(share * (range.high / steps - range.low / steps), kLeastScale);
    const int zero_point =
        nearest_within(static_cast<float>(lowest_) - share * range.low / scale, lowest_, highest_);
    double error = 0;
    for (size_t i = 0; i < weights.size(); ++i) {
      const int count = nearest_within(weights[i] / scale, lowest_ - zero_point, highest_ - zero_point);
      const double difference = weights[i] - static_cast<float>(count) * scale;
      error += importance[i] * difference * difference;
    }
    if (error >= least_error) continue;
    least_error = error;
    scales_[position] = scale;
    zero_points_[position] = static_cast<int8_t>(zero_point);
  }
}

WeightGrid::Column WeightGrid::column(int64_t index) const {
  const int64_t channel = index / layer_.taps;
  const int64_t tap = index % layer_.taps;
  return {index, format_.block_size > 0 ? channel / format_.block_size * layer_.taps + tap : 0,
          has_pairs_ ? (channel ^ 1) * layer_.taps + tap : index};
}

float WeightGrid::round(float weight, int64_t filter, const Column& column,
                        std::span<int8_t> integers) const {
  const int64_t position = filter * blocks_per_filter_ + column.block;
  const int partner = integers[column.partner * layer_.filters + filter];
  const int zero_point = zero_points_[position];
  const int integer =
      nearest_within(weight / scales_[position] + static_cast<float>(zero_point),
                     std::max(lowest_, -kLargestPair - partner), std::min(highest_, kLargestPair - partner));
  integers[column.index * layer_.filters + filter] = static_cast<int8_t>(integer);
  return static_cast<float>(integer - zero_point) * scales_[position];
}

}  // namespace nnferry::lossy::quant
