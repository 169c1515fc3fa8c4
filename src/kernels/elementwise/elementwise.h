#pragma once

#include <cstdint>
#include <limits>

namespace nnferry::kernels {

// Every activation propagates NaN.
struct Activation {
  enum class Kind {
    kNone,
    kClip,   // min(max(x, low), high)
    kLeaky,  // x < 0 ? x * slopes[channel] : x
    // The remaining ones take a second pass over results that are still in the cache.
    kSigmoid,
    kTanh,
    kGelu,
    kGeluTanh,
    kRoughGelu,    // for results that are only as accurate as bfloat16
    kSilu,         // x * sigmoid(x)
    kHardSigmoid,  // min(max(alpha * x + beta, 0), 1)
    kHardSwish,    // x * hard_sigmoid(x)
  };
  Kind kind = Kind::kNone;
  float low = 0;
  float high = std::numeric_limits<float>::infinity();
  float alpha = 1.0F / 6;
  float beta = 0.5F;

  static Activation relu() { return {Kind::kClip}; }
};

// activation(x * scale[channel] + shift[channel] + addend): the last thing a kernel does to its results, and
// a kernel of its own. A term whose pointer is null is left out.
struct Epilogue {
  const float* scale = nullptr;
  const float* shift = nullptr;
  const float* addend = nullptr;  // laid out like the output
  const float* slopes = nullptr;
  Activation activation;

  // The epilogue of the part of the output that starts at element `offset`, which belongs to `channel`.
  Epilogue from(int64_t offset, int64_t channel) const {
    const auto advance = [](const float* data, int64_t by) { return data ? data + by : nullptr; };
    return {advance(scale, channel), advance(shift, channel), advance(addend, offset),
            advance(slopes, channel), activation};
  }
};

// Applies `epilogue` to a dense matrix with a column per channel. `output` may be `input`.
void elementwise(const float* input, int64_t rows, int64_t channels, const Epilogue& epilogue, float* output);

}  // namespace nnferry::kernels
