#include "kernels/rowwise/rotation.h"

#include <algorithm>

namespace nnferry::kernels {

namespace {

// With a constant step, and nothing that overlaps, the compiler makes vectors of it.
template <int kStep>
void turn_pairs(const float* __restrict input, const float* __restrict cosines, const float* __restrict sines,
                int64_t pairs, int64_t gap, float* __restrict firsts, float* __restrict seconds) {
  for (int64_t pair = 0; pair < pairs; ++pair) {
    const float a = input[pair * kStep];
    const float b = input[pair * kStep + gap];
    firsts[pair * kStep] = a * cosines[pair] - b * sines[pair];
    seconds[pair * kStep] = a * sines[pair] + b * cosines[pair];
  }
}

}  // namespace

void rotate(const Rotation& rotation, const float* input, const float* cosines, const float* sines,
            float* output) {
  if (rotation.interleaved) {
    turn_pairs<2>(input, cosines, sines, rotation.pairs, 1, output, output + 1);
  } else {
    turn_pairs<1>(input, cosines, sines, rotation.pairs, rotation.pairs, output, output + rotation.pairs);
  }
  std::copy(input + 2 * rotation.pairs, input + rotation.size, output + 2 * rotation.pairs);
}

}  // namespace nnferry::kernels
