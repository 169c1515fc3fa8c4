#include "kernels/conv/convolution.h"

#include "kernels/conv/few_filters.h"
#include "kernels/fixture.h"
#include "kernels/gemm/matmul.h"
#include "kernels/simd/float_buffer.h"

namespace nnferry::kernels {
namespace {

FOR_EACH_INSTRUCTION_SET(Convolve);

std::vector<float> plain_convolution(const Convolution& convolution, const float* input,
                                     const WeightSource& weights, const Epilogue& epilogue) {
  const Window& window = convolution.window;
  std::vector<float> output(window.output_pixels() * convolution.output_stride);
  for (int64_t pixel = 0; pixel < window.output_pixels(); ++pixel) {
    for (int64_t filter = 0; filter < convolution.layout.filters; ++filter) {
      float sum = 0;
      for (int64_t tap = 0; tap < window.taps(); ++tap) {
        const std::optional<int64_t> from = pixel_under(window, pixel, tap);
        if (!from) continue;
        const float* x = input + *from * convolution.input_stride;
        const float* w = static_cast<const float*>(weights.data) + filter * weights.filter_stride + tap;
        for (int64_t c = 0; c < convolution.layout.channels; ++c) sum += x[c] * w[c * weights.channel_stride];
      }
      const int64_t offset = pixel * convolution.output_stride + filter;
      output[offset] = plain_epilogue(sum * weights.scale[filter], epilogue, offset, filter);
    }
  }
  return output;
}

TEST_P(Convolve, AgreesWithPlainLoops) {
  const struct {
    const char* name;
    Window window;
    int64_t channels;
    int64_t filters;
    int64_t other_channels = 0;  // of other groups, in input and output
  } cases[] = {
      {"one number", {}, 1, 1},
      {"pointwise, several bands", {2, sliding(13, 1), sliding(11, 1)}, 5, 19},
      {"pointwise with stride and padding", {1, sliding(5, 1, 2, 1, 1, 1), sliding(6, 1, 2, 1, 2, 0)}, 7, 33},
      {"3x3, several panels", {2, sliding(5, 3, 1, 1, 1, 1), sliding(4, 3, 1, 1, 1, 1)}, 3, 131},
      {"stem", {1, sliding(9, 7, 2, 1, 3, 3), sliding(40, 7, 2, 1, 3, 3)}, 3, 8},
      {"dilated, uneven padding", {1, sliding(7, 2, 1, 3, 0, 2), sliding(19, 3, 2, 2, 3, 0)}, 4, 17},
      {"windows wholly in the padding", {1, sliding(1, 2, 1, 1, 3, 3), sliding(2, 2, 1, 1, 3, 3)}, 2, 3},
      {"several blocks", {1, sliding(2, 3, 1, 1, 1, 1), sliding(4, 3, 1, 1, 1, 1)}, 261, 21},
      {"more taps than a block", {1, sliding(1, 1), sliding(1210, 1200)}, 2, 3},
      {"long lines between edges", {2, sliding(4, 3, 1, 1, 1, 1), sliding(61, 3, 1, 1, 1, 1)}, 3, 16},
      {"pointwise with stride, long lines", {1, sliding(3, 1, 2), sliding(45, 1, 2)}, 9, 32},
      {"many taps, none side by side", {1, sliding(10, 9), sliding(40, 9, 1, 2)}, 2, 5},
      {"one group of several", {1, sliding(4, 3), sliding(12, 3)}, 5, 6, 7},
  };
  for (const auto& c : cases) {
    const int64_t taps = c.window.taps();
    const int64_t pixels = c.window.output_pixels();
    const Convolution convolution{c.window, PackedLayout::choose(c.filters, c.channels, taps),
                                  c.channels + c.other_channels, c.filters + c.other_channels};
    const auto input = integers(input_pixels(c.window) * convolution.input_stride);
    const auto weights = integers(c.filters * c.channels * taps);
    const auto scale = integers(c.filters), shift = integers(c.filters), slopes = integers(c.filters);
    const auto addend = integers(pixels * convolution.output_stride);
    const WeightSource source{weights.data(), c.channels * taps, taps, scale.data()};
    FloatBuffer packed(convolution.layout.size());
    pack_weights(convolution.layout, source, packed.data());

    for (const Activation& activation : kActivations) {
      const Epilogue epilogue{nullptr, shift.data(), addend.data(), slopes.data(), activation};
      std::vector<float> output(addend.size());
      const Range panels{0, convolution.layout.panels()};
      for (const Range some_pixels : {Range{0, pixels / 9}, Range{pixels / 9, pixels}}) {
        for (const Range some_panels : {panels.part(0, 2), panels.part(1, 2)}) {
          convolve(convolution, input.data(), packed.data(), epilogue, output.data(), some_pixels,
                   some_panels);
        }
      }
      EXPECT_EQ(output, plain_convolution(convolution, input.data(), source, epilogue)) << c.name;
    }
  }
}

TEST_P(Convolve, FewFiltersAgreeWithPlainLoops) {
  const Window window{2, sliding(4, 3, 1, 2, 2, 1), sliding(23, 5, 2, 1, 2, 3)};
  for (const int64_t filters : {1, 2, 3, 7}) {
    for (const int64_t gap : {0, 2}) {
      const int64_t channels = 7;
      const Convolution convolution{window, layout_by_filter(filters, channels, 15), channels + gap,
                                    filters + gap};
      const auto input = integers(input_pixels(window) * convolution.input_stride);
      const auto weights = integers(convolution.layout.size());
      const auto scale = integers(filters), shift = integers(filters);
      const auto addend = integers(window.output_pixels() * convolution.output_stride);
      const WeightSource source{weights.data(), channels * 15, 15, scale.data()};
      FloatBuffer packed(convolution.layout.size());
      pack_weights(convolution.layout, source, packed.data());
      const Epilogue epilogue{
          .shift = shift.data(), .addend = addend.data(), .activation = Activation::relu()};
      std::vector<float> output(addend.size());
      for (const Range pixels : {Range{0, 5}, Range{5, window.output_pixels()}}) {
        convolve(convolution, input.data(), packed.data(), epilogue, output.data(), pixels,
                 {0, convolution.layout.panels()});
      }
      EXPECT_EQ(output, plain_convolution(convolution, input.data(), source, epilogue)) << filters;
    }
  }
}

TEST_P(Convolve, MatmulAgreesWithPlainLoops) {
  for (const int64_t m : {0, 1, 2, 3, 4, 5, 6, 13}) {
    for (const int64_t k : {0, 1, 7, 1200}) {
      for (const int64_t n : {0, 1, 17, 48, 64, 259}) {
        const auto a = integers(m * k), b = integers(k * n);
        std::vector<float> expected(m * n), c(m * n, NAN);
        for (int64_t i = 0; i < m * n; ++i) {
          for (int64_t j = 0; j < k; ++j) expected[i] += a[i / n * k + j] * b[j * n + i % n];
        }
        matmul(a.data(), b.data(), c.data(), m, k, n);
        ASSERT_EQ(c, expected) << m << " x " << k << " x " << n;
      }
    }
  }
}

}  // namespace
}  // namespace nnferry::kernels
