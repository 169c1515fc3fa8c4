#include "kernels/quant/quantize.h"

#include "kernels/fixture.h"
#include "kernels/quant/quantized_pooling.h"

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
}

TEST_P(Quantize, CoveringIgnoresNan) {
  const float values[] = {NAN, -10, 3, 500, NAN};
  const QuantParams params = dynamic_params(values, 5);
  EXPECT_EQ(params.scale, 2);
  EXPECT_EQ(params.zero_point, 5);
}

TEST_P(Quantize, ATableGivesEachByteItsEntry) {
  const auto table = any_bytes<uint8_t>(256), bytes = any_bytes<uint8_t>(1000);
  std::vector<uint8_t> found(bytes.size()), expected;
  for (const uint8_t byte : bytes) expected.push_back(table[byte]);
  look_up_bytes(bytes.data(), std::ssize(bytes), table.data(), found.data());
  EXPECT_EQ(found, expected);
}

TEST_P(Quantize, MaximaOfSignedBytes) {
  const Window window{2, sliding(4, 3, 2, 1, 1, 1), sliding(5, 2, 1, 2, 1, 0)};
  for (const int64_t channels : {3, 19, 70}) {
    const auto input = any_bytes<uint8_t>(input_pixels(window) * channels);
    std::vector<int8_t> expected(window.output_pixels() * channels, INT8_MIN);
    for (int64_t i = 0; i < std::ssize(expected); ++i) {
      for (int64_t tap = 0; tap < window.taps(); ++tap) {
        if (const auto from = pixel_under(window, i / channels, tap))
          expected[i] = std::max(expected[i], static_cast<int8_t>(input[*from * channels + i % channels]));
      }
    }
    std::vector<uint8_t> output(expected.size());
    maximize_quantized({window, channels, true}, input.data(), output.data(), {0, window.output_lines()});
    EXPECT_EQ(std::vector<int8_t>(output.begin(), output.end()), expected);
  }
}

}  // namespace
}  // namespace nnferry::kernels
