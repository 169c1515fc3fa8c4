#include <cstring>

#include "kernels/fixture.h"
#include "kernels/quant/quantized_product.h"
#include "kernels/simd/float_buffer.h"

namespace nnferry::kernels {
namespace {

FOR_EACH_INSTRUCTION_SET(Quantize);

template <class T>
std::vector<T> any_bytes(int64_t count) {
  static std::minstd_rand random;
  std::vector<T> bytes(count);
  for (T& byte : bytes) byte = static_cast<T>(random() % 256);
  return bytes;
}

TEST_P(Quantize, RoundToEvenAndSaturate) {
  const std::vector<float> values = {1, 3, 5, -1, -3, 1000, -1000, INFINITY, NAN};
  const QuantParams params{.scale = 2, .zero_point = -3, .lowest = -128, .highest = 127};
  std::vector<uint8_t> quantized(values.size());
  quantize(values.data(), std::ssize(values), params, quantized.data());
  EXPECT_EQ(std::vector<int8_t>(quantized.begin(), quantized.end()),
            (std::vector<int8_t>{-3, -1, -1, -3, -5, 127, -128, 127, -128}));
  const std::vector<float> expected = {0, 4, 4, 0, -4, 260, -250, 260, -250};
  std::vector<float> back(values.size()), at_once(values.size());
  dequantize(quantized.data(), std::ssize(quantized), params, back.data());
  quantize_and_back(values.data(), std::ssize(values), params, params, at_once.data());
  EXPECT_EQ(back, expected);
  EXPECT_EQ(at_once, expected);
}

TEST_P(Quantize, CoveringIgnoresNan) {
  const float values[] = {NAN, -10, 3, 500, NAN};
  const QuantParams params = dynamic_params(values, 5);
  EXPECT_EQ(params.scale, 2);
  EXPECT_EQ(params.zero_point, 5);
}

TEST_P(Quantize, ProductsAgreeWithPlainLoops) {
  const Window padded{2, sliding(5, 3, 1, 1, 1, 1), sliding(13, 3, 2, 1, 1, 2)};
  const QuantizedProduct products[] = {{Window::over_rows(1), 1, 131, 70},
                                       {Window::over_rows(7), 1, 5, 33},
                                       {padded, 1, 13, 17},
                                       {padded, 2, 3, 2},
                                       {padded, 19, 1, 1}};
  for (QuantizedProduct product : products) {
    product.weights_have_zero_points = true;
    product.input.zero_point = 9;
    const Window& window = product.window;
    const int64_t filters = product.groups * product.filters, taps = window.taps();
    const auto input = any_bytes<uint8_t>(input_pixels(window) * product.groups * product.channels);
    const auto weights = any_bytes<int8_t>(filters * product.depth()), zeros = any_bytes<int8_t>(filters);
    const std::vector<int32_t> zero_points(zeros.begin(), zeros.end()), bias = any_bytes<int32_t>(filters);
    FloatBuffer packed(product.packed_size());
    pack_quantized(product, {weights.data(), product.depth(), taps, zero_points.data(), bias.data()},
                   packed.data());

    std::vector<int32_t> expected(window.output_pixels() * filters), sums(expected.size());
    for (int64_t i = 0; i < expected.size(); ++i) {
      const int64_t filter = i % filters;
      expected[i] = bias[filter];
      for (int64_t k = 0; k < product.depth(); ++k) {
        const auto from = pixel_under(window, i / filters, k % taps);
        if (!from) continue;
        const int quantized =
            input[(*from * product.groups + filter / product.filters) * product.channels + k / taps];
        expected[i] += (quantized - 9) * (weights[filter * product.depth() + k] - zero_points[filter]);
      }
    }
    std::vector<uint8_t> scratch(product.scratch_bytes());
    FloatBuffer output(std::ssize(sums));
    multiply_quantized(product, {input.data(), packed.data(), {}, output.data(), scratch.data()},
                       {0, window.output_pixels()}, {0, product.panels()});
    std::memcpy(sums.data(), output.data(), sums.size() * sizeof(int32_t));
    EXPECT_EQ(sums, expected) << filters << " filters";
  }
}

}  // namespace
}  // namespace nnferry::kernels
