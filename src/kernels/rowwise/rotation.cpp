#include "kernels/rowwise/rotation.h"

#include <algorithm>

namespace nnferry::kernels {

void rotate(const Rotation& rotation, const float* input, const float* cosines, const float* sines,
            float* output) {
  const int64_t step = rotation.interleaved ? 2 : 1;
  const int64_t gap = rotation.interleaved ? 1 : rotation.pairs;
  for (int64_t pair = 0; pair < rotation.pairs; ++pair) {
    const float a = input[pair * step];
    const float b = input[pair * step + gap];
    output[pair * step] = a * cosines[pair] - b * sines[pair];
    output[pair * step + gap] = a * sines[pair] + b * cosines[pair];
  }
  std::copy(input + 2 * rotation.pairs, input + rotation.size, output + 2 * rotation.pairs);
}

}  // namespace nnferry::kernels
