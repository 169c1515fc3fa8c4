#include "kernels/conv/winograd.h"

#include "kernels/fixture.h"
#include "kernels/simd/float_buffer.h"
#include "support/float_instruction_sets.h"

namespace nnferry::kernels {
namespace {

class WinogradTest : public KernelTest {
 protected:
  void prepare(const Window& window, int64_t channels, int64_t filters) {
    direct_ = {window, PackedLayout::choose(filters, channels, 9), channels + 3, filters + 2};
    input_ = integers(input_pixels(window) * direct_.input_stride);
    weights_ = integers(filters * channels * 9);
    input_scale_ = integers(channels);
    input_shift_ = integers(channels);
    shift_ = integers(filters);
    addend_ = integers(window.output_pixels() * direct_.output_stride);
  }

  float plain_sum(int64_t pixel, int64_t filter) const {
    const int64_t channels = direct_.layout.channels;
    double sum = 0;
    for (int64_t tap = 0; tap < 9; ++tap) {
      const std::optional<int64_t> from = pixel_under(direct_.window, pixel, tap);
      for (int64_t c = 0; c < channels; ++c) {
        const double x =
            from ? input_[*from * direct_.input_stride + c] * input_scale_[c] + input_shift_[c] : 0;
        sum += x * weights_[(filter * channels + c) * 9 + tap];
      }
    }
    return static_cast<float>(sum);
  }

  std::vector<int64_t> sides() const {
    if (direct_.window.x.stride == 2) return {2};
    return {2, 4};
  }

  Epilogue epilogue() const { return {.shift = shift_.data(), .addend = addend_.data()}; }

  std::vector<float> run(int64_t side, int64_t parts) const {
    const Winograd winograd{direct_, side};
    const WeightSource source{weights_.data(), direct_.layout.channels * 9, 9};
    FloatBuffer transformed(winograd.panel_size());
    FloatBuffer scratch(winograd.scratch_size());
    std::vector<float> output(addend_.size());
    const WinogradOperands operands{
        input_.data(), input_scale_.data(), input_shift_.data(), transformed.data(),
        source,        epilogue(),          output.data(),       scratch.data()};
    for (int64_t panel = 0; panel < direct_.layout.panels(); ++panel) {
      transform_panel(winograd, source, panel, transformed.data());
      for (int64_t part = 0; part < parts; ++part) {
        convolve_winograd(winograd, operands, Range{0, winograd.tiles()}.part(part, parts),
                          {panel, panel + 1});
      }
    }
    return output;
  }

  // Ordinary sums reach 500 and more, so the absolute bound is 1e-5 of their peak.
  void expect_plain_results() const {
    for (const int64_t side : sides()) {
      const std::vector<float> output = run(side, 1);
      for (int64_t offset = 0; offset < std::ssize(output); ++offset) {
        const int64_t filter = offset % direct_.output_stride;
        const float expected = filter >= direct_.layout.filters
                                   ? 0
                                   : plain_epilogue(plain_sum(offset / direct_.output_stride, filter),
                                                    epilogue(), offset, filter);
        const bool same = output[offset] == expected || (std::isnan(expected) && std::isnan(output[offset]));
        const bool close = std::isfinite(expected) &&
                           std::abs(output[offset] - expected) <= 5e-3 + 1e-5 * std::abs(expected);
        ASSERT_TRUE(same || close) << output[offset] << " for " << expected << " at " << offset << ", side "
                                   << side;
      }
    }
  }

  Convolution direct_;
  std::vector<float> input_, weights_, input_scale_, input_shift_, shift_, addend_;
};
INSTANTIATE_TEST_SUITE_P(On, WinogradTest, testing::ValuesIn(float_instruction_sets()),
                         [](const auto& set) { return set.param; });

WindowAxis padded(int64_t size, int64_t begin = 1, int64_t end = 1) {
  return sliding(size, 3, 1, 1, begin, end);
}

WindowAxis halved(int64_t size, int64_t begin = 1, int64_t end = 1) {
  return sliding(size, 3, 2, 1, begin, end);
}

TEST_P(WinogradTest, AgreesWithPlainLoops) {
  const struct {
    Window window;
    int64_t channels;
    int64_t filters;
  } cases[] = {
      {{1, padded(1), padded(1)}, 16, 1},
      {{2, padded(5), padded(7)}, 19, 67},
      {{1, padded(6, 0, 0), padded(9, 2, 0)}, 33, 17},
      {{1, padded(3, 2, 2), padded(3, 0, 2)}, 16, 40},
      {{3, padded(14), padded(17)}, 17, 3},
      {{1, halved(1), halved(2)}, 16, 1},
      {{2, halved(9), halved(14, 0, 1)}, 19, 67},
      {{1, halved(8, 0, 0), halved(3, 2, 2)}, 33, 17},
      {{2, halved(20, 2, 0), halved(23)}, 17, 3},
  };
  for (const auto& c : cases) {
    prepare(c.window, c.channels, c.filters);
    expect_plain_results();
    for (const int64_t side : sides()) EXPECT_EQ(run(side, 1), run(side, 7));
  }
}

TEST_P(WinogradTest, KeepsAnExtremeInputToItsReceptiveField) {
  for (const Window& window : {Window{1, padded(9), padded(6)}, Window{1, halved(9), halved(6)}}) {
    prepare(window, 17, 5);
    input_scale_[16] = 1;
    for (const float extreme : {NAN, INFINITY, -INFINITY, 3e37F, 1e6F}) {
      for (const int64_t pixel : {0, 7, 14, 27, 53}) {
        float& x = input_[pixel * direct_.input_stride + 16];
        x = extreme;
        // A weight of zero would let an outlier's rounding show inside its receptive field.
        std::ranges::replace(weights_, 0.0F, std::isfinite(extreme) ? 1.0F : 0.0F);
        expect_plain_results();
        x = 1;
      }
    }
  }
}

TEST_P(WinogradTest, MultipliesAnInfiniteWeightDirectly) {
  for (const Window& window : {Window{1, padded(5), padded(6)}, Window{1, halved(5), halved(6)}}) {
    prepare(window, 16, 70);
    weights_[4] = INFINITY;
    weights_.back() = -INFINITY;
    expect_plain_results();
  }
}

}  // namespace
}  // namespace nnferry::kernels
