#pragma once

#include <cstdint>

namespace nnferry::kernels {

// RotaryEmbedding: rotates the first pairs of a head's elements, and copies the rest.
struct Rotation {
  int64_t size;
  int64_t pairs;
  bool interleaved;  // a pair is two neighbours, not one element of each half
};

void rotate(const Rotation& rotation, const float* input, const float* cosines, const float* sines,
            float* output);

}  // namespace nnferry::kernels
