#pragma once

#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <optional>
#include <random>
#include <string>
#include <vector>

#include "kernels/conv/window.h"
#include "kernels/elementwise/elementwise.h"
#include "kernels/simd/instruction_set.h"

namespace nnferry::kernels {

// Runs each test once per instruction set. The numbers are small integers, whose sums are exact in any
// order, so results are compared for equality.
class KernelTest : public testing::TestWithParam<std::string> {
 protected:
  std::vector<float> integers(int64_t count) {
    std::vector<float> values(count);
    for (float& value : values) value = static_cast<float>(random_() % 9) - 4;
    return values;
  }

 private:
  ScopedInstructionSet instruction_set_{GetParam()};
  std::minstd_rand random_;
};

#define FOR_EACH_INSTRUCTION_SET(Suite)                                      \
  using Suite = KernelTest;                                                  \
  INSTANTIATE_TEST_SUITE_P(On, Suite, testing::ValuesIn(instruction_sets()), \
                           [](const auto& set) { return set.param; })

inline WindowAxis sliding(int64_t input, int64_t taps, int64_t stride = 1, int64_t dilation = 1,
                          int64_t pad_begin = 0, int64_t pad_end = 0) {
  const int64_t output = (input + pad_begin + pad_end - (taps - 1) * dilation - 1) / stride + 1;
  return {input, output, taps, stride, dilation, pad_begin, pad_end};
}

// The input pixel under a tap of an output pixel, or nothing in the padding.
inline std::optional<int64_t> pixel_under(const Window& window, int64_t pixel, int64_t tap) {
  const int64_t image = pixel / window.x.output / window.y.output;
  const int64_t y = pixel / window.x.output % window.y.output * window.y.stride - window.y.pad_begin +
                    tap / window.x.taps * window.y.dilation;
  const int64_t x = pixel % window.x.output * window.x.stride - window.x.pad_begin +
                    tap % window.x.taps * window.x.dilation;
  if (y < 0 || y >= window.y.input || x < 0 || x >= window.x.input) return std::nullopt;
  return (image * window.y.input + y) * window.x.input + x;
}

inline int64_t input_pixels(const Window& window) { return window.images * window.y.input * window.x.input; }

inline float plain_epilogue(float x, const Epilogue& epilogue, int64_t offset, int64_t channel) {
  if (epilogue.scale) x *= epilogue.scale[channel];
  if (epilogue.shift) x += epilogue.shift[channel];
  if (epilogue.addend) x += epilogue.addend[offset];
  const Activation& activation = epilogue.activation;
  if (activation.kind == Activation::Kind::kClip) return std::clamp(x, activation.low, activation.high);
  if (activation.kind == Activation::Kind::kLeaky && x < 0) return x * epilogue.slopes[channel];
  return x;
}

// By relative error, down to the smallest normal numbers.
inline bool is_close(float actual, double expected, double tolerance) {
  if (std::isnan(expected)) return std::isnan(actual);
  return actual == static_cast<float>(expected) ||
         std::abs(actual - expected) <= tolerance * std::abs(expected) + 1e-36;
}

const Activation kActivations[] = {
    {}, Activation::relu(), {Activation::Kind::kClip, -3, 6}, {Activation::Kind::kLeaky}};

}  // namespace nnferry::kernels
