#include "kernels/compact/stored_matrix.h"

#include <algorithm>
#include <bit>

namespace nnferry::kernels {

float StoredMatrix::scale(int64_t filter, int64_t block) const {
  return std::bit_cast<float>(scales.at(filter, block));
}

float StoredMatrix::zero_point(int64_t filter, int64_t block) const {
  if (!zero_points.data) return static_cast<float>(common_zero_point);
  const uint32_t stored = zero_points.at(filter, block);
  return zero_points.bits == 32 ? std::bit_cast<float>(stored) : static_cast<float>(stored);
}

void decode_filter(const StoredMatrix& matrix, int64_t filter, float* weights) {
  const StoredArray values = matrix.values;
  for (int64_t channel = 0, block = 0; channel < matrix.channels; ++block) {
    const float scale = matrix.scale(filter, block);
    const float zero_point = matrix.zero_point(filter, block);
    const int64_t end = channel + std::min(matrix.block_size, matrix.channels - channel);
    for (; channel < end; ++channel)
      weights[channel] = (static_cast<float>(values.at(filter, channel)) - zero_point) * scale;
  }
}

}  // namespace nnferry::kernels
