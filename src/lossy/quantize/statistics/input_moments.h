#pragma once

#include <span>
#include <vector>

#include "kernels/simd/range.h"
#include "lossy/quantize/layers.h"

namespace nnferry::lossy::quant {

// The means of what the columns of a layer's weights multiply, and of the products of any two of those.
// Columns are numbered through all groups. To bound memory and time, only those within a block are paired.
class InputMoments {
 public:
  struct Block {
    kernels::Range columns;       // within one group
    std::vector<float> products;  // a square matrix of sums
  };

  InputMoments(const Layer& layer, int64_t largest_block, int64_t rows_per_sample);

  void add(const Tensor& input);
  // To be called after the last `add`.
  void finish();

  double rows() const { return rows_; }
  double mean(int64_t column) const { return sums_[column] / std::max(rows_, 1.0); }
  // Summed over the taps.
  std::vector<double> mean_squares_of_channels() const;
  std::span<const Block> blocks() const { return blocks_; }
  // How often the layer applied its weights, over all samples.
  double positions() const { return positions_; }

 private:
  // Where the taps of some positions of the output read the first channel, or -1 for padding.
  struct Patches {
    int64_t count;
    int64_t channel_stride;
    Ints offsets;  // by tap, and then by position
  };

  Ints choose_positions(int64_t count);
  Patches patches_of(const Ints& shape);
  void multiply_pending();

  const Layer& layer_;
  int64_t rows_per_sample_;
  std::vector<Block> blocks_;
  std::vector<double> sums_;
  std::vector<float> pending_;  // by column, `capacity_` rows each
  int64_t capacity_;
  int64_t pending_rows_ = 0;
  double rows_ = 0;
  double positions_ = 0;
};

}  // namespace nnferry::lossy::quant
