#pragma once

// Rounds weights so that the layer's outputs change least, as GPTQ does: the error of each column is made up
// for by the columns that are rounded after it, as far as their inputs are correlated.

#include <span>
#include <vector>

#include "lossy/quantize/statistics/input_moments.h"
#include "lossy/quantize/weight_grid.h"

namespace nnferry::lossy::quant {

// In the layout that the layer's node reads.
struct RoundedWeights {
  WeightFormat format;
  int64_t filter_axis = 0;
  Tensor integers;
  Tensor scales;
  std::optional<Tensor> zero_points;
  std::vector<float> bias;  // with the mean error of the weights taken out
};

struct RoundingJob {
  const Layer& layer;
  WeightFormat format;
  const InputMoments* moments;     // without them, each weight goes to its nearest integer
  std::span<const float> factors;  // by which the input's channels are divided, or empty
  float input_scale = 0;           // if the bias will be in steps of this times a filter's scale
};

RoundedWeights round_weights(const RoundingJob& job);

// The layer's matrix for an input whose channels are divided by the factors, which may be empty.
std::vector<float> scaled_matrix(const Layer& layer, std::span<const float> factors);

// From a matrix with a row for each filter to the layout that the node reads. `channels` is the size of that
// axis.
template <class T>
Tensor in_node_layout(const Layer& layer, std::vector<T> matrix, int64_t channels) {
  if (!layer.reads_filters_first())
    return Tensor::of({channels, layer.filters}, transposed<T>(matrix, layer.filters));
  Ints shape = layer.weights.shape();
  shape[1] = channels;
  return Tensor::of(std::move(shape), std::move(matrix));
}

}  // namespace nnferry::lossy::quant
