#include "kernels/integer/integer_product.h"

#include <cstring>

#include "kernels/fixture.h"
#include "kernels/integer/capped_pairs.h"
#include "kernels/integer/integer_winograd.h"
#include "kernels/simd/float_buffer.h"

namespace nnferry::kernels {
namespace {

FOR_EACH_INSTRUCTION_SET(IntegerProducts);

using Result = IntegerProduct::Result;

std::vector<uint8_t> drawn_bytes(int64_t count) {
  static std::minstd_rand random;
  std::vector<uint8_t> bytes(count);
  for (uint8_t& byte : bytes) byte = static_cast<uint8_t>(random() % 256);
  return bytes;
}

int byte_value(uint8_t byte, bool is_signed) { return is_signed ? static_cast<int8_t>(byte) : byte; }

// A product with random operands. Its weights are signed.
struct DrawnProduct {
  DrawnProduct(const IntegerFilters& filters, const Window& image, bool is_signed, bool is_planar = false)
      : product{.weights = filters, .input_is_signed = is_signed, .input_is_planar = is_planar},
        window(image),
        input(drawn_bytes(input_pixels(image) * filters.groups * filters.channels)),
        weights(drawn_bytes(filters.all_filters() * filters.channels * filters.taps)) {
    product.set_window(image);
    for (const uint8_t byte : drawn_bytes(filters.all_filters())) {
      zero_points.push_back(filters.have_zero_points ? byte_value(byte, true) : 0);
      bias.push_back(3 * byte);
    }
  }

  std::vector<int32_t> plain_sums() const {
    const IntegerFilters& sizes = product.weights;
    const int64_t plane = window.y.input * window.x.input;
    const int64_t channels = sizes.groups * sizes.channels;
    std::vector<int32_t> sums(window.output_pixels() * sizes.all_filters());
    for (int64_t i = 0; i < std::ssize(sums); ++i) {
      const int64_t filter = i % sizes.all_filters();
      sums[i] = bias[filter];
      for (int64_t tap = 0; tap < sizes.taps; ++tap) {
        const auto from = pixel_under(window, i / sizes.all_filters(), tap);
        for (int64_t k = 0; from && k < sizes.channels; ++k) {
          const int64_t channel = filter / sizes.filters * sizes.channels + k;
          const int64_t at = product.input_is_planar
                                 ? (*from / plane * channels + channel) * plane + *from % plane
                                 : *from * channels + channel;
          const int weight = byte_value(weights[(filter * sizes.channels + k) * sizes.taps + tap], true);
          sums[i] += (byte_value(input[at], product.input_is_signed) - input_zero_point) *
                     (weight - zero_points[filter]);
        }
      }
    }
    return sums;
  }

  // Whether the instruction set then does.
  bool try_winograd() {
    IntegerFilters& sizes = product.weights;
    const IntegerWeights source{weights.data(), true, sizes.channels * 9, 9};
    sizes.takes_winograd = suits_integer_winograd(sizes, source);
    if (may_cap_pairs(sizes)) sizes.excess_weights = count_excess_weights(sizes, source, false);
    return product.uses_winograd();
  }

  template <class T>
  std::vector<T> run(IntegerOperands operands = {}) const {
    const IntegerFilters& sizes = product.weights;
    FloatBuffer packed(sizes.packed_size());
    pack_integers(sizes,
                  {weights.data(),
                   true,
                   sizes.channels * sizes.taps,
                   sizes.taps,
                   {zero_points.data(), false},
                   bias.data()},
                  packed.data());
    FloatBuffer scratch(product.scratch_bytes() / 4);
    std::vector<T> output(window.output_pixels() * sizes.all_filters());
    operands.input = input.data();
    operands.packed = packed.data();
    operands.output = output.data();
    operands.scratch = reinterpret_cast<uint8_t*>(scratch.data());
    operands.input_zero_points = {&input_zero_point};
    const Range lines{0, product.window.output_lines()};
    for (const int64_t half : {0, 1})
      multiply_integers(product, operands, lines.part(half, 2), {0, product.panels()});
    return output;
  }

  IntegerProduct product;
  Window window;
  std::vector<uint8_t> input;
  std::vector<uint8_t> weights;
  std::vector<int32_t> zero_points;
  std::vector<int32_t> bias;
  uint8_t input_zero_point = 9;
};

const Window kPaddedImages{2, sliding(5, 3, 1, 1, 1, 1), sliding(13, 3, 2, 1, 1, 2)};
const Window kDilatedImage{1, sliding(4, 5, 1, 2, 9, 4), sliding(3, 2, 1, 3, 8, 1)};

TEST_P(IntegerProducts, SumsAgreeWithPlainLoops) {
  const struct {
    IntegerFilters filters;
    Window window;
    bool is_planar = false;
  } cases[] = {{{1, 131, 70}, Window::over_rows(1)},     {{1, 8, 33}, Window::over_rows(23)},
               {{1, 12, 17, 9}, kPaddedImages},          {{2, 3, 2, 9}, kPaddedImages},
               {{1, 3, 5, 9}, kPaddedImages, true},      {{1, 4, 3, 10}, kDilatedImage},
               {{19, 1, 1, 9, false, 3}, kPaddedImages}, {{70, 1, 1, 10, false, 5}, kDilatedImage}};
  for (auto [filters, window, is_planar] : cases) {
    for (const int variant : {0, 1, 2, 3}) {
      filters.have_zero_points = variant / 2 == 1;
      DrawnProduct drawn(filters, window, variant % 2 == 1, is_planar);
      if (variant == 0) drawn.input_zero_point = 0;
      EXPECT_EQ(drawn.run<int32_t>(), drawn.plain_sums())
          << filters.all_filters() << " filters, variant " << variant;
    }
  }
}

// The sum of two such products does not fit the int16 of the instruction that AVX2 has for bytes.
TEST_P(IntegerProducts, TheLargestProductsDoNotSaturate) {
  DrawnProduct drawn({1, 64, 2}, Window::over_rows(1), false);
  drawn.input_zero_point = 0;
  drawn.bias = {0, 0};
  drawn.input.assign(64, 255);
  drawn.weights.assign(64, 127);
  drawn.weights.resize(128, 0x80);
  EXPECT_EQ(drawn.run<int32_t>(), (std::vector<int32_t>{64 * 255 * 127, 64 * 255 * -128}));
}

TEST_P(IntegerProducts, AFewLargePairsOfWeightsAreCappedWithoutChangingTheSums) {
  for (const int64_t channels : {64, 67}) {
    DrawnProduct drawn({1, channels, 37, 1, true}, Window::over_rows(23), false);
    std::fill_n(drawn.input.begin(), 3 * channels, 255);
    for (uint8_t& weight : drawn.weights) weight = static_cast<uint8_t>(weight % 129 - 64);
    for (int64_t filter = 0; filter < 37; filter += 3)
      std::fill_n(drawn.weights.begin() + filter * channels + filter / 2 * 2, 2,
                  filter % 2 == 0 ? 127 : 0x80);
    IntegerFilters& filters = drawn.product.weights;
    if (may_cap_pairs(filters)) {
      filters.excess_weights = count_excess_weights(filters, {drawn.weights.data(), true, channels, 1}, true);
      EXPECT_EQ(filters.excess_weights, 13);
    }
    EXPECT_EQ(drawn.run<int32_t>(), drawn.plain_sums());
  }
}

Window three_by_three(int64_t images, int64_t height, int64_t width, int64_t before, int64_t after) {
  return {images, sliding(height, 3, 1, 1, before, after), sliding(width, 3, 1, 1, after, before)};
}

bool has_integer_winograd() { return !dot_products().bytes && tile_shape().lanes > 1; }

TEST_P(IntegerProducts, WinogradIsExactAtEdgesAndWithOddSizes) {
  const struct {
    IntegerFilters filters;
    Window window;
  } cases[] = {{{1, 32, 70, 9}, three_by_three(1, 7, 7, 1, 1)},
               {{1, 137, 9, 9}, three_by_three(3, 7, 15, 0, 2)},
               {{1, 33, 1, 9}, three_by_three(1, 45, 47, 0, 0)},
               {{1, 64, 16, 9}, three_by_three(2, 2, 3, 5, 4)}};
  for (const auto& [filters, window] : cases) {
    for (const int variant : {0, 1, 2, 3}) {
      DrawnProduct drawn(filters, window, variant % 2 == 1);
      // Small weights are packed as capped pairs.
      for (uint8_t& weight : drawn.weights) weight = variant < 2 ? weight : weight % 129 - 64;
      EXPECT_EQ(drawn.try_winograd(), has_integer_winograd());
      EXPECT_EQ(drawn.run<int32_t>(), drawn.plain_sums()) << filters.channels << " channels";
    }
  }
}

// 114 channels of the largest weights just fit 26 bits, and 115 of the smallest do not.
TEST_P(IntegerProducts, WinogradTakesOnlyWeightsWhoseSumsFit) {
  for (const int64_t channels : {114, 115}) {
    DrawnProduct drawn({1, channels, 2, 9}, three_by_three(1, 8, 12, 1, 1), false);
    drawn.weights.assign(channels * 9, 127);
    drawn.weights.resize(2 * channels * 9, 0x80);
    // The upper half gives the largest sums, and the lower one the largest transformed inputs.
    for (int64_t pixel = 0; pixel < 96; ++pixel) {
      const bool is_bright = pixel < 48 || (pixel / 24 + pixel / 2) % 2 == 0;
      std::fill_n(drawn.input.begin() + pixel * channels, channels, is_bright ? 255 : 0);
    }
    EXPECT_EQ(drawn.try_winograd(), has_integer_winograd() && channels == 114);
    EXPECT_EQ(drawn.run<int32_t>(), drawn.plain_sums());
  }
}

TEST_P(IntegerProducts, ABiasNearTheLimitDoesNotWrapAround) {
  DrawnProduct drawn({1, 4, 2}, Window::over_rows(1), false);
  drawn.product.result = Result::kFloats;
  drawn.bias = {INT32_MAX - 127, INT32_MIN};
  drawn.input.assign(4, drawn.input_zero_point + 64);
  drawn.weights = {4, 4, 4, 6, 0xFC, 0xFC, 0xFC, 0xFC};
  EXPECT_EQ(drawn.run<float>(), (std::vector{0x1p31F + 1024, -0x1p31F - 1024}));
}

// Scales are powers of two, so that nothing is rounded but by the quantization.
TEST_P(IntegerProducts, BytesAreClippedRoundedAndAddedToAResidual) {
  const float scale = 0x1p-6F;
  const float step = 4;
  const uint8_t zero_point = 7;
  const QuantizedBinary sum{false, {step, zero_point}, {2, -3, -128, 127}, {8, 21, 21, 255}};
  for (const IntegerFilters& filters :
       {IntegerFilters{1, 4, 88, 9}, {88, 1, 1, 9, false, 3}, {1, 32, 88, 9}}) {
    const bool is_wide = filters.channels == 32;
    DrawnProduct drawn(filters, is_wide ? three_by_three(1, 7, 11, 1, 1) : kPaddedImages, false);
    EXPECT_EQ(drawn.try_winograd(), is_wide && has_integer_winograd());
    drawn.product.result = Result::kBytes;
    const std::vector<int32_t> sums = drawn.plain_sums();
    const std::vector<uint8_t> residual = drawn_bytes(std::ssize(sums));
    std::vector<uint8_t> plain, added;
    for (size_t i = 0; i < sums.size(); ++i) {
      const float own =
          std::nearbyint(std::clamp(static_cast<float>(sums[i]) * scale, -10.0F, 700.0F) / step);
      const float total = own * step + static_cast<float>(byte_value(residual[i], true) + 3) * 2;
      plain.push_back(static_cast<uint8_t>(own + zero_point));
      added.push_back(static_cast<uint8_t>(std::clamp(std::nearbyint(total / 8) + 21, 21.0F, 255.0F)));
    }
    IntegerOperands operands{.input_scales = {&scale},
                             .epilogue = {.activation = {Activation::Kind::kClip, -10, 700}},
                             .output_scales = {&step},
                             .output_zero_points = {&zero_point}};
    EXPECT_EQ(drawn.run<uint8_t>(operands), plain);
    drawn.product.residual_sum = sum;
    operands.residual = residual.data();
    EXPECT_EQ(drawn.run<uint8_t>(operands), added);
  }
}

}  // namespace
}  // namespace nnferry::kernels
