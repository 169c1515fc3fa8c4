#include "kernels/conv/channelwise.h"
#include "kernels/conv/convolution.h"
#include "kernels/fixture.h"

namespace nnferry::kernels {
namespace {

FOR_EACH_INSTRUCTION_SET(Depthwise);

const Window kWindows[] = {
    {},
    {2, sliding(3, 3, 1, 1, 1, 1), sliding(23, 3, 1, 1, 1, 1)},
    {1, sliding(4, 3, 2, 1, 0, 1), sliding(33, 3, 2, 1, 1, 1)},
    {1, sliding(3, 5, 1, 1, 2, 2), sliding(19, 5, 1, 1, 2, 2)},
    {1, sliding(5, 5, 2, 1, 1, 2), sliding(34, 5, 2, 1, 1, 2)},
    {1, {}, sliding(20, 7, 1, 1, 3, 3)},
    {1, sliding(7, 3, 2, 1, 0, 1), sliding(50, 2, 3, 1, 1, 0)},
    {1, sliding(6, 2, 1, 3, 2, 1), sliding(7, 3, 1, 2, 1, 3)},
    {1, sliding(2, 1, 1, 1, 2, 2), sliding(2, 3, 1, 1, 9, 9)},
    {2, sliding(25, 20), {}},
    {1, {}, sliding(135, 131, 1, 1, 1, 2)},
    {1, {}, sliding(250, 2, 1, 1, 1, 0)},
};

TEST_P(Depthwise, AgreesWithPlainLoops) {
  int variant = 0;
  for (const Window& window : kWindows) {
    for (const int64_t channels : {1, 2, 4, 7, 16, 37}) {
      const auto input = integers(input_pixels(window) * channels);
      const auto weights = integers(window.taps() * channels);
      const auto shift = integers(channels), slopes = integers(channels);
      const auto addend = integers(window.output_pixels() * channels);
      ++variant;
      const Epilogue epilogue{nullptr, variant % 7 ? shift.data() : nullptr,
                              variant % 5 ? nullptr : addend.data(), slopes.data(),
                              kActivations[variant % 4]};
      std::vector<float> expected(addend.size()), output(addend.size());
      for (int64_t i = 0; i < expected.size(); ++i) {
        const int64_t channel = i % channels;
        float sum = 0;
        for (int64_t tap = 0; tap < window.taps(); ++tap) {
          const auto from = pixel_under(window, i / channels, tap);
          if (from) sum += input[*from * channels + channel] * weights[tap * channels + channel];
        }
        expected[i] = plain_epilogue(sum, epilogue, i, channel);
      }
      convolve_depthwise(window, channels, input.data(), weights.data(), epilogue, output.data(),
                         {0, window.output_lines()});
      ASSERT_EQ(output, expected) << "variant " << variant;
    }
  }
}

TEST_P(Depthwise, SmallGroupsAgreeWithPlainLoops) {
  for (const Window& window : kWindows) {
    for (const auto& [channels, filters] :
         {std::pair<int64_t, int64_t>{1, 2}, {2, 1}, {3, 2}, {4, 4}, {5, 7}}) {
      if (std::max(channels, filters) > tile_shape().lanes || window.taps() > 25) continue;
      const SmallGroups convolution{window, 5, channels, filters};
      const int64_t width = 5 * filters;
      const auto input = integers(input_pixels(window) * 5 * channels);
      const auto weights = integers(window.taps() * channels * width), shift = integers(width);
      std::vector<float> expected(window.output_pixels() * width), output(expected.size());
      for (int64_t i = 0; i < expected.size(); ++i) {
        const int64_t filter = i % width;
        expected[i] = shift[filter];
        for (int64_t k = 0; k < window.taps() * channels; ++k) {
          const auto from = pixel_under(window, i / width, k / channels);
          if (!from) continue;
          expected[i] +=
              input[(*from * 5 + filter / filters) * channels + k % channels] * weights[k * width + filter];
        }
      }
      convolve_small_groups(convolution, input.data(), weights.data(), {.shift = shift.data()}, output.data(),
                            {0, window.output_lines()});
      ASSERT_EQ(output, expected) << channels << " channels, " << filters << " filters";
    }
  }
}

TEST_P(Depthwise, LongFiltersStayPrecise) {
  constexpr int64_t kTaps = 50'000;
  for (const int64_t stride : {1, 2}) {
    const std::vector<float> input(kTaps, 1), weights(kTaps, 0.1F);
    float sum = 0;
    convolve_depthwise({.x = sliding(kTaps, kTaps, stride)}, 1, input.data(), weights.data(), {}, &sum,
                       {0, 1});
    EXPECT_NEAR(sum, kTaps * 0.1, kTaps * 0.1 * 1e-5);
  }
}

}  // namespace
}  // namespace nnferry::kernels
