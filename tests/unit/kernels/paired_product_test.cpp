#include "kernels/paired/paired_product.h"

#include <functional>

#include "kernels/fixture.h"

namespace nnferry::kernels {
namespace {

class PairedProduct : public KernelTest {
 protected:
  void SetUp() override {
    if (running_processor().vectors < VectorSet::kAvx2) GTEST_SKIP() << "pairs need AVX2 or AVX-512";
  }

  std::vector<float> normal(int64_t count) {
    std::vector<float> values(count);
    for (float& value : values) value = std::normal_distribution<float>()(random_);
    return values;
  }

  bool by_chance(double share) { return std::bernoulli_distribution(share)(random_); }

 private:
  std::mt19937 random_;
};
INSTANTIATE_TEST_SUITE_P(On, PairedProduct, testing::ValuesIn(instruction_sets()),
                         [](const auto& set) { return set.param; });

// The weights are [filter][channel][tap].
struct PairedCase {
  Convolution convolution;
  std::vector<float> input;
  std::vector<float> weights;

  FloatBuffer packed() const {
    const PackedLayout& layout = convolution.layout;
    FloatBuffer buffer(PairedLayout(layout).size());
    pack_paired(layout, {weights.data(), layout.channels * layout.taps, layout.taps}, buffer.data());
    return buffer;
  }

  std::vector<float> computed(const Epilogue& epilogue = {}, int64_t parts = 1) const {
    const Range pixels{0, convolution.window.output_pixels()};
    const Range panels{0, PairedLayout(convolution.layout).panels()};
    const FloatBuffer ready = packed();
    FloatBuffer scratch(paired_scratch_floats(convolution));
    std::vector<float> output(pixels.size() * convolution.output_stride);
    for (int64_t part = 0; part < parts * parts; ++part) {
      convolve_paired(convolution, input.data(), ready.data(), epilogue, output.data(),
                      pixels.part(part / parts, parts), panels.part(part % parts, parts), scratch.data());
    }
    return output;
  }

  // Each error is held to the sizes of that result's own products, as a plain float32 sum is.
  testing::AssertionResult agrees_with_float64(const Epilogue& epilogue = {}, double tolerance = 1e-6) const {
    const std::vector<float> output = computed(epilogue);
    const PackedLayout& layout = convolution.layout;
    for (int64_t at = 0; at < std::ssize(output); ++at) {
      const int64_t filter = at % convolution.output_stride;
      double sum = 0;
      double size = 0;
      for (int64_t tap = 0; tap < layout.taps && filter < layout.filters; ++tap) {
        const std::optional<int64_t> pixel =
            pixel_under(convolution.window, at / convolution.output_stride, tap);
        for (int64_t channel = 0; channel < layout.channels; ++channel) {
          const double x = pixel ? input[*pixel * convolution.input_stride + channel] : 0;
          const double product = x * weights[(filter * layout.channels + channel) * layout.taps + tap];
          sum += product;
          size += std::abs(product);
        }
      }
      const float expected =
          filter < layout.filters ? plain_epilogue(static_cast<float>(sum), epilogue, at, filter) : 0;
      const bool agrees = std::isfinite(expected) && std::isfinite(size)
                              ? std::abs(output[at] - expected) <= tolerance * size
                              : is_close(output[at], expected, 0);
      if (!agrees) return testing::AssertionFailure() << output[at] << " at " << at << " is not " << expected;
    }
    return testing::AssertionSuccess();
  }
};

TEST_P(PairedProduct, AgreesWithFloat64ForEveryWindowAndCut) {
  const struct {
    const char* name;
    Window window;
    int64_t channels;
    int64_t filters;
    int64_t gap = 0;  // between pixels, in input and output
  } cases[] = {
      {"one row", Window::over_rows(1), 96, 32},
      {"several bands", Window::over_rows(211), 32, 19},
      {"several blocks, the last one padded", Window::over_rows(14), 531, 37, 3},
      {"pointwise with stride", {2, sliding(3, 1, 2), sliding(5, 1, 2)}, 48, 16},
      {"few channels", {1, sliding(5, 7, 2, 1, 3, 3), sliding(9, 7, 2, 1, 3, 3)}, 3, 8},
      {"whole blocks in the padding", {1, sliding(3, 3, 1, 2, 2, 2), sliding(3, 3, 1, 2, 2, 2)}, 200, 5},
  };
  for (const auto& c : cases) {
    const int64_t taps = c.window.taps();
    const PairedCase product{
        {c.window, PackedLayout::choose(c.filters, c.channels, taps), c.channels + c.gap, c.filters + c.gap},
        normal(input_pixels(c.window) * (c.channels + c.gap)),
        normal(c.filters * c.channels * taps)};
    const auto shift = normal(c.filters), slopes = normal(c.filters);
    const auto addend = normal(c.window.output_pixels() * (c.filters + c.gap));
    for (const Activation& activation : kActivations) {
      const Epilogue epilogue{nullptr, shift.data(), addend.data(), slopes.data(), activation};
      EXPECT_TRUE(product.agrees_with_float64(epilogue)) << c.name;
      EXPECT_EQ(product.computed(epilogue, 3), product.computed(epilogue)) << c.name;
    }
  }
}

TEST_P(PairedProduct, StaysAsAccurateAsFloat32OnAwkwardData) {
  constexpr int64_t kRows = 13, kDepth = 544, kFilters = 40;
  // Takes a value, its row or filter, and its channel.
  using Change = std::function<float(float, int64_t, int64_t)>;
  const auto scale_of = [](int64_t index) { return std::pow(10.0F, static_cast<float>(index * 7 % 19 - 9)); };
  const Change keep = [](float x, int64_t, int64_t) { return x; };
  const Change scale_lines = [&](float x, int64_t line, int64_t) { return x * scale_of(line); };
  const Change shrink_lines = [&](float x, int64_t line, int64_t) { return x * scale_of(line) * 1e-6F; };
  const Change scale_channels = [&](float x, int64_t, int64_t k) { return x * scale_of(k); };
  const Change unscale_channels = [&](float x, int64_t, int64_t k) { return x / scale_of(k); };
  const Change positive = [](float x, int64_t, int64_t) { return std::abs(x) + 3; };
  const Change outliers = [&](float x, int64_t, int64_t) { return by_chance(0.01) ? 100 * x : x; };
  const Change sparse = [&](float x, int64_t, int64_t) { return by_chance(0.9) ? 0 : x; };
  const Change one_hot = [](float, int64_t line, int64_t k) { return k == 37 * line ? 1.0F : 0.0F; };
  const Change dead = [](float x, int64_t line, int64_t k) { return line % 5 == 0 || k % 9 == 0 ? 0 : x; };
  const Change loud_ninths = [](float x, int64_t, int64_t k) { return k % 9 == 0 ? 1e6F * x : x; };
  const Change unconnected = [](float x, int64_t line, int64_t k) { return line == 3 && k % 9 == 0 ? 0 : x; };
  const Change in_one_block = [](float x, int64_t line, int64_t k) {
    return k % 4 == line % 4 ? 2 + x / 4 : 0;
  };
  const Change block_diagonal = [](float x, int64_t line, int64_t k) {
    return (2 + x / 4) * (k % 4 == line % 4 ? 1 : 1e-3F);
  };
  const Change one_large_filter = [](float x, int64_t line, int64_t) {
    return x * (line == 0 ? 1e3F : 0.05F);
  };
  const auto times = [](float factor) -> Change {
    return [=](float x, int64_t, int64_t) { return x * factor; };
  };
  const auto with = [](float special) -> Change {
    return [=](float x, int64_t line, int64_t k) { return line == 2 && k == 301 ? special : x; };
  };
  const struct {
    const char* name;
    Change input;
    Change weights;
    bool is_paired = true;  // the first panel of the last block
  } cases[] = {
      {"ordinary", keep, keep},
      {"scaled rows and filters", scale_lines, shrink_lines},
      {"scaled channels", scale_channels, keep},
      {"scaled channels of the weights", keep, scale_channels},
      {"channels whose scales cancel", scale_channels, unscale_channels},
      {"huge inputs, tiny weights", times(1e35F), times(1e-28F)},
      {"tiny inputs, huge weights", times(1e-35F), times(1e28F), false},
      {"huge results", times(1e33F), times(1e3F)},
      {"all positive", positive, positive},
      {"outliers", outliers, keep},
      {"outliers in the weights too", outliers, outliers, false},
      {"sparse inputs", sparse, keep},
      {"one-hot inputs", one_hot, keep},
      {"sparse weights", scale_channels, sparse, false},
      {"rows, filters and channels of zeros", dead, dead},
      {"large inputs that no filter reads", loud_ninths, dead},
      {"large inputs that one filter does not read", loud_ninths, unconnected, false},
      {"a floor under the weights", in_one_block, block_diagonal, false},
      {"an input that overflows one filter", with(-3e38F), one_large_filter},
      {"an infinite input", with(INFINITY), dead},
      {"a NaN in the input", with(NAN), keep},
      {"an infinite weight", dead, with(-INFINITY)},
      {"a NaN in the weights", dead, with(NAN)},
  };
  for (const auto& c : cases) {
    PairedCase product{
        {Window::over_rows(kRows), PackedLayout::choose(kFilters, kDepth, 1), kDepth, kFilters},
        normal(kRows * kDepth),
        normal(kFilters * kDepth)};
    for (int64_t at = 0; at < kRows * kDepth; ++at)
      product.input[at] = c.input(product.input[at], at / kDepth, at % kDepth);
    for (int64_t at = 0; at < kFilters * kDepth; ++at)
      product.weights[at] = c.weights(product.weights[at], at / kDepth, at % kDepth);
    EXPECT_TRUE(product.agrees_with_float64()) << c.name;

    const PairedLayout layout(product.convolution.layout);
    const FloatBuffer packed = product.packed();
    const float* sums = packed.data() + layout.panel_offset(layout.blocks() - 1, 0) + layout.panel_width;
    EXPECT_EQ(std::none_of(sums, sums + layout.panel_width, [](float sum) { return std::isnan(sum); }),
              c.is_paired)
        << c.name;
  }
}

TEST_P(PairedProduct, SumsOfIntegersAndFixedPointNumbersAreExact) {
  for (const auto& [size, unit] : {std::pair{5.0F, 1.0F}, {20000.0F, 1.0F}, {1000.0F, 0x1p-12F}}) {
    PairedCase product{
        {Window::over_rows(9), PackedLayout::choose(32, 256, 1), 256, 32}, normal(9 * 256), normal(32 * 256)};
    for (float& value : product.input) value = value < 0 ? 0 : 1;
    for (float& weight : product.weights)
      weight = std::round(size * (weight + std::copysign(1.0F, weight))) * unit;
    EXPECT_TRUE(product.agrees_with_float64({}, 0)) << size;
  }
}

}  // namespace
}  // namespace nnferry::kernels
