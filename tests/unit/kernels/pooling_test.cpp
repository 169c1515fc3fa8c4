#include "kernels/image/pooling.h"

#include <numeric>

#include "kernels/fixture.h"

namespace nnferry::kernels {
namespace {

FOR_EACH_INSTRUCTION_SET(Pools);

const Window kPoolingWindows[] = {
    {},
    {2, sliding(5, 3, 1, 1, 1, 1), sliding(4, 3, 1, 1, 1, 1)},
    {1, sliding(7, 3, 2, 1, 0, 1), sliding(8, 2, 3, 1, 1, 0)},
    {1, sliding(6, 2, 1, 3, 2, 1), sliding(7, 3, 2, 2, 1, 3)},
    {3, sliding(5, 5), sliding(3, 3)},
};
constexpr int64_t kChannels[] = {1, 7, 16, 85};

float plain_pooling(Pooling pooling, const std::vector<float>& values, int64_t taps) {
  if (pooling == Pooling::kMax) return *std::max_element(values.begin(), values.end());
  const float sum = std::accumulate(values.begin(), values.end(), 0.0F);
  return sum / static_cast<float>(pooling == Pooling::kAverage ? values.size() : taps);
}

TEST_P(Pools, AgreeWithPlainLoops) {
  for (const Pooling pooling : {Pooling::kMax, Pooling::kAverage, Pooling::kAverageWithPadding}) {
    for (const Window& window : kPoolingWindows) {
      for (const int64_t channels : kChannels) {
        const auto input = integers(input_pixels(window) * channels);
        std::vector<float> expected(window.output_pixels() * channels), output(expected.size());
        for (int64_t i = 0; i < expected.size(); ++i) {
          std::vector<float> values;
          for (int64_t tap = 0; tap < window.taps(); ++tap) {
            const auto from = pixel_under(window, i / channels, tap);
            if (from) values.push_back(input[*from * channels + i % channels]);
          }
          expected[i] = plain_pooling(pooling, values, window.taps());
        }
        pool(pooling, window, channels, input.data(), output.data(), {0, window.output_lines()}, channels);
        ASSERT_EQ(output, expected) << channels << " channels";
      }
    }
  }
}

TEST_P(Pools, AverageDoesNotCountTapsBeyondThePadding) {
  const Window rounded_up{
      .x = {.input = 4, .output = 3, .taps = 3, .stride = 2, .pad_begin = 1, .pad_end = 1}};
  const float input[] = {3, 6, 9, 12};
  std::vector<float> output(3);
  pool(Pooling::kAverageWithPadding, rounded_up, 1, input, output.data(), {0, 1}, 1);
  EXPECT_EQ(output, (std::vector<float>{3, 9, 6}));
}

TEST_P(Pools, NanWinsTheMaximumWhereverItIs) {
  const auto maximum = [](const std::vector<float>& input) {
    float output = 0;
    pool(Pooling::kMax, {1, sliding(2, 2), sliding(2, 2)}, 1, input.data(), &output, {0, 1}, 1);
    return output;
  };
  for (int position = 0; position < 4; ++position) {
    std::vector<float> window = {1, INFINITY, -2, 3};
    window[position] = NAN;
    EXPECT_TRUE(std::isnan(maximum(window))) << position;
  }
  EXPECT_EQ(maximum(std::vector<float>(4, -INFINITY)), -INFINITY);
}

}  // namespace
}  // namespace nnferry::kernels
