#pragma once

// The nodes whose weights can be quantized.

#include <optional>
#include <string_view>
#include <vector>

#include "ir/graph.h"

namespace nnferry::lossy::quant {

// Its weights are a matrix with a row for each filter. The columns are the taps of one channel after another.
struct Layer {
  enum class Kind {
    kConvolution,
    kProduct,
    kTable,  // a Gather of rows; each column of the table counts as a filter
  };

  Kind kind;
  const Node* node;
  const Value* stored;  // the weights
  Tensor weights;
  bool filters_first = true;  // in `weights`
  int64_t filters = 0;
  int64_t channels = 0;  // of one group
  int64_t taps = 1;
  int64_t groups = 1;
  bool shares_weights = false;  // with another layer, so they must not be fitted to this one

  // The input that takes the bias: the node's own, or that of an Add after it. The node is null if there is
  // none.
  Use bias_use = {};
  std::vector<float> bias;  // one for each filter

  const Value* input() const { return kind == Kind::kTable ? nullptr : node->input(0); }
  const Value* biased_output() const { return (bias_use.node != nullptr ? bias_use.node : node)->output(); }
  int64_t columns() const { return channels * taps; }
  int64_t input_channels() const { return channels * groups; }
  int64_t filters_per_group() const { return filters / groups; }
  bool is_depthwise() const { return kind == Kind::kConvolution && channels == 1 && filters == groups; }
  // A MatMul reads tied weights through a Transpose.
  bool reads_filters_first() const { return filters_first && !node->is("MatMul"); }
  // Of its input and its output. It is negative only where the rank is unknown.
  int64_t channel_axis() const;
  // The channel of the input that a weight multiplies.
  int64_t channel_of(int64_t filter, int64_t column) const {
    return filter / filters_per_group() * channels + column / taps;
  }
  // The matrix, row by row.
  Elements<float> matrix() const;
};

struct SkippedLayer {
  const Node* node;
  std::string_view reason;
};

struct Layers {
  std::vector<Layer> quantizable;
  std::vector<SkippedLayer> skipped;
};

// The graph must have its facts and sorted nodes.
Layers find_layers(const Graph& graph);

// Swaps the rows and columns of a row-major matrix.
template <class T>
std::vector<T> transposed(std::span<const T> matrix, int64_t rows) {
  const int64_t columns = std::ssize(matrix) / rows;
  std::vector<T> result(matrix.size());
  constexpr int64_t kRowsAtOnce = 16;
  for (int64_t first = 0; first < rows; first += kRowsAtOnce) {
    for (int64_t column = 0; column < columns; ++column) {
      for (int64_t row = first; row < std::min(rows, first + kRowsAtOnce); ++row)
        result[column * rows + row] = matrix[row * columns + column];
    }
  }
  return result;
}

}  // namespace nnferry::lossy::quant
