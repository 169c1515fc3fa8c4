#pragma once

// The integers that a layer's weights may take, and what they stand for.

#include <span>
#include <vector>

#include "lossy/quantize/layers.h"

namespace nnferry::lossy::quant {

struct WeightFormat {
  int bits = 8;
  int64_t block_size = 0;  // channels of one tap that share a scale; 0 for a whole filter
  bool limits_pairs = false;

  bool has_zero_points() const { return bits == 4; }
};

class WeightGrid {
 public:
  // `matrix` has a row for each filter. `importance` weighs the errors of each column, through all groups.
  // `least_scales` is empty, or has a bound for each filter.
  WeightGrid(const Layer& layer, WeightFormat format, std::span<const float> matrix,
             std::span<const float> importance, std::span<const float> least_scales);

  // Both are by filter, then by block of channels, then by tap.
  const std::vector<float>& scales() const { return scales_; }
  const std::vector<int8_t>& zero_points() const { return zero_points_; }
  int64_t blocks_per_filter() const { return blocks_per_filter_; }

  // What a column's weights share.
  struct Column {
    int64_t index;
    int64_t block;
    int64_t partner;  // the column that is added to it in 16 bits, or else itself
  };
  Column column(int64_t index) const;

  // Stores the nearest integer that is allowed in `integers`, which has a row for each column, and whose
  // other entries are final or 0. Returns the number that it stands for.
  float round(float weight, int64_t filter, const Column& column, std::span<int8_t> integers) const;

 private:
  void fit_filter(std::span<const float> weights, int64_t filter, float least_scale);
  void fit_block(std::span<const float> weights, std::span<const float> importance, int64_t position);

  const Layer& layer_;
  WeightFormat format_;
  int64_t blocks_per_filter_ = 1;
  int lowest_;
  int highest_;
  bool has_pairs_ = false;
  std::vector<float> scales_;
  std::vector<int8_t> zero_points_;
};

}  // namespace nnferry::lossy::quant
