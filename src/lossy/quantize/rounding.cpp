#include "lossy/quantize/rounding.h"

#include <algorithm>
#include <cfloat>
#include <cmath>
#include <numeric>

#include "kernels/gemm/strided_product.h"

namespace nnferry::lossy::quant {
namespace {

// Few rows show correlations that are not there. So each column's own square is raised by the first share for
// each column per row, and by the second share of the mean square.
constexpr double kDampingForFewRows = 0.3;
constexpr double kLeastDamping = 0.01;
constexpr int64_t kFiltersAtOnce = 128;
constexpr float kLargestIntegerBias = 1 << 30;

// result = row * matrix, where the matrix has `depth` rows that lie `stride` apart.
void multiply_row(kernels::MatrixView row, const float* matrix, int64_t stride, int64_t depth,
                  std::span<float> result) {
  const int64_t width = std::ssize(result);
  if (depth == 0) return static_cast<void>(std::ranges::fill(result, 0.0F));
  kernels::multiply({1, depth, width, width}, row, {matrix, {stride, 1}}, result.data(), {0, 1}, {0, width});
}

// Replaces the upper triangle of a symmetric matrix with the U for which it is U'U.
void factorize(std::vector<float>& matrix, int64_t size, float least_pivot) {
  std::vector<float> sums(size);
  for (int64_t k = 0; k < size; ++k) {
    float* row = matrix.data() + k * size + k;
    multiply_row({matrix.data() + k, {0, size}}, matrix.data() + k, size, k, std::span(sums).first(size - k));
    const float pivot = std::sqrt(std::max(row[0] - sums[0], least_pivot));
    row[0] = pivot;
    for (int64_t j = 1; j < size - k; ++j) row[j] = (row[j] - sums[j]) / pivot;
  }
}

class Rounder {
 public:
  explicit Rounder(const RoundingJob& job)
      : job_(job),
        layer_(job.layer),
        matrix_(scaled_matrix(layer_, job.factors)),
        importance_(mean_squares()),
        grid_(layer_, job.format, matrix_, importance_, least_scales()),
        integers_(matrix_.size()),
        bias_(layer_.bias) {}

  RoundedWeights run() {
    if (job_.moments != nullptr) {
      for (const InputMoments::Block& block : job_.moments->blocks()) round_block(block);
    } else {
      round_to_nearest();
    }
    RoundedWeights result = {
        job_.format, layer_.reads_filters_first() ? 0 : 1, {}, Tensor::vector(grid_.scales()), {}, bias_};
    result.integers =
        in_node_layout(layer_, transposed<int8_t>(integers_, layer_.columns()), layer_.channels);
    const int64_t blocks = grid_.blocks_per_filter() / layer_.taps;
    if (job_.format.block_size > 0) result.scales = in_node_layout(layer_, grid_.scales(), blocks);
    if (job_.format.has_zero_points()) {
      result.integers = result.integers.cast(DType::kInt4);
      result.zero_points = in_node_layout(layer_, grid_.zero_points(), blocks).cast(DType::kInt4);
    }
    return result;
  }

 private:
  // `column` counts through all groups.
  float factor_of(int64_t column) const {
    return job_.factors.empty() ? 1 : job_.factors[column / layer_.taps];
  }

  // Of two columns of a block, by their positions in it.
  float mean_product(const InputMoments::Block& block, int64_t i, int64_t j) const {
    const double sum = block.products[i * block.columns.size() + j];
    const double mean = sum / (std::max(job_.moments->rows(), 1.0) * factor_of(block.columns.begin + i) *
                               factor_of(block.columns.begin + j));
    return std::abs(mean) < FLT_MAX / 4 ? static_cast<float>(mean) : 0;
  }

  std::vector<float> mean_squares() const {
    std::vector<float> squares(layer_.groups * layer_.columns(), 1);
    if (job_.moments == nullptr) return squares;
    for (const InputMoments::Block& block : job_.moments->blocks()) {
      for (int64_t i = 0; i < block.columns.size(); ++i)
        squares[block.columns.begin + i] = mean_product(block, i, i);
    }
    // An input that the samples never use may still be used.
    const double mean =
        std::accumulate(squares.begin(), squares.end(), 0.0) / static_cast<double>(squares.size());
    for (float& square : squares) square += static_cast<float>(kLeastDamping * mean) + FLT_MIN;
    return squares;
  }

  std::vector<float> least_scales() const {
    std::vector<float> scales;
    for (size_t filter = 0; job_.input_scale > 0 && filter < layer_.bias.size(); ++filter)
      scales.push_back(std::abs(layer_.bias[filter]) / kLargestIntegerBias / job_.input_scale);
    return scales;
  }

  void round_to_nearest() {
    for (int64_t index = 0; index < layer_.columns(); ++index) {
      const WeightGrid::Column column = grid_.column(index);
      for (int64_t filter = 0; filter < layer_.filters; ++filter)
        grid_.round(matrix_[filter * layer_.columns() + index], filter, column, integers_);
    }
  }

  // With the moments as U'U, the error of the outputs is |U e|. Going from the last column to the first, each
  // is rounded so that its row of U e is as small as the grid allows. The largest inputs come last in U, and
  // so have the most columns to make up for them.
  void round_block(const InputMoments::Block& block) {
    const int64_t size = block.columns.size();
    const float* squares = importance_.data() + block.columns.begin;
    Ints order(size);
    std::iota(order.begin(), order.end(), 0);
    std::ranges::stable_sort(order, {}, [&](int64_t i) { return squares[i]; });
    const double damping =
        kDampingForFewRows * static_cast<double>(size) / std::max(job_.moments->rows(), 1.0);
    std::vector<float> upper(size * size);
    for (int64_t i = 0; i < size; ++i) {
      upper[i * size + i] = static_cast<float>(squares[order[i]] * (1 + damping));
      for (int64_t j = i + 1; j < size; ++j) upper[i * size + j] = mean_product(block, order[i], order[j]);
    }
    factorize(upper, size, static_cast<float>(kLeastDamping) * squares[order.front()] + FLT_MIN);
    for (int64_t& column : order) column += block.columns.begin;

    const int64_t group = block.columns.begin / layer_.columns();
    const int64_t end = (group + 1) * layer_.filters_per_group();
    for (int64_t first = group * layer_.filters_per_group(); first < end; first += kFiltersAtOnce)
      round_filters({first, std::min(end, first + kFiltersAtOnce)}, order, upper);
  }

  void round_filters(kernels::Range filters, const Ints& columns, const std::vector<float>& upper) {
    const int64_t size = std::ssize(columns);
    const int64_t width = filters.size();
    std::vector<float> errors(size * width);
    std::vector<float> owed(width);
    for (int64_t k = size - 1; k >= 0; --k) {
      const float* row = upper.data() + k * size + k;
      multiply_row({row + 1, {0, 1}}, errors.data() + (k + 1) * width, width, size - k - 1, owed);
      const WeightGrid::Column column = grid_.column(columns[k] % layer_.columns());
      const auto mean = static_cast<float>(job_.moments->mean(columns[k]) / factor_of(columns[k]));
      for (int64_t i = 0; i < width; ++i) {
        const int64_t filter = filters.begin + i;
        const float weight = matrix_[filter * layer_.columns() + column.index];
        const float correction = owed[i] / row[0];
        const float error = weight - grid_.round(std::isfinite(correction) ? weight + correction : weight,
                                                 filter, column, integers_);
        errors[k * width + i] = error;
        if (!bias_.empty()) bias_[filter] += error * mean;
      }
    }
  }

  const RoundingJob& job_;
  const Layer& layer_;
  const std::vector<float> matrix_;
  const std::vector<float> importance_;
  const WeightGrid grid_;
  std::vector<int8_t> integers_;  // with a row for each column
  std::vector<float> bias_;
};

}  // namespace

std::vector<float> scaled_matrix(const Layer& layer, std::span<const float> factors) {
  std::vector<float> matrix = layer.matrix().copy();
  if (factors.empty()) return matrix;
  float* weight = matrix.data();
  for (int64_t filter = 0; filter < layer.filters; ++filter) {
    for (const float factor : factors.subspan(layer.channel_of(filter, 0), layer.channels)) {
      for (int64_t tap = 0; tap < layer.taps; ++tap) *weight++ *= factor;
    }
  }
  return matrix;
}

RoundedWeights round_weights(const RoundingJob& job) { return Rounder(job).run(); }

}  // namespace nnferry::lossy::quant
