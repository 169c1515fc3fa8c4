#include "kernels/elementwise/elementwise.h"

#include "kernels/fixture.h"

namespace nnferry::kernels {
namespace {

FOR_EACH_INSTRUCTION_SET(Elementwise);

TEST_P(Elementwise, AgreesWithPlainLoopsForEveryChoiceOfTerms) {
  constexpr int64_t kRows = 3;
  for (const int64_t channels : {1, 5, 16, 37}) {
    const auto input = integers(kRows * channels), addend = integers(kRows * channels);
    const auto scale = integers(channels), shift = integers(channels), slopes = integers(channels);
    for (const Activation& activation : kActivations) {
      for (int terms = 0; terms < 8; ++terms) {
        const Epilogue epilogue{terms & 1 ? scale.data() : nullptr, terms & 2 ? shift.data() : nullptr,
                                terms & 4 ? addend.data() : nullptr, slopes.data(), activation};
        // One more element shows a store past the end.
        std::vector<float> expected(input.size() + 1, 99), output = expected;
        for (int64_t i = 0; i < input.size(); ++i)
          expected[i] = plain_epilogue(input[i], epilogue, i, i % channels);
        elementwise(input.data(), kRows, channels, epilogue, output.data());
        ASSERT_EQ(output, expected) << channels << " channels, terms " << terms;
      }
    }
  }
}

double plain_curve(Activation::Kind kind, double x) {
  using enum Activation::Kind;
  if (kind == kSigmoid) return 1 / (1 + std::exp(-x));
  if (kind == kTanh) return std::tanh(x);
  if (kind == kGelu) return x / 2 * std::erfc(-x / std::sqrt(2.0));
  if (kind == kGeluTanh) return x / (1 + std::exp(-std::sqrt(8 / M_PI) * (x + 0.044715 * x * x * x)));
  if (kind == kSilu) return x / (1 + std::exp(-x));
  const double gate = std::clamp(static_cast<float>(x) * (1.0F / 6) + 0.5F, 0.0F, 1.0F);
  return kind == kHardSwish ? x * gate : gate;
}

TEST_P(Elementwise, CurvesKeepTheirRelativeAccuracyAndTheirLimits) {
  using enum Activation::Kind;
  std::vector<float> input = {0, NAN, INFINITY, -INFINITY};
  for (float x = 1e-30F; x < 1e30F; x *= 1.02F) input.insert(input.end(), {x, -x});
  const std::vector<float> zeros(input.size());
  for (const auto kind : {kSigmoid, kTanh, kGelu, kGeluTanh, kSilu, kHardSigmoid, kHardSwish}) {
    std::vector<float> output(input.size());
    const Epilogue epilogue{.addend = kind == kTanh ? zeros.data() : nullptr, .activation = {kind}};
    elementwise(input.data(), 1, std::ssize(input), epilogue, output.data());
    for (size_t i = 0; i < input.size(); ++i) {
      // GELU's tail magnifies the rounding of its exponent.
      const double tolerance = (kind == kGelu || kind == kGeluTanh) && input[i] < -2 ? 2e-5 : 6e-7;
      ASSERT_TRUE(is_close(output[i], plain_curve(kind, input[i]), tolerance))
          << "curve " << static_cast<int>(kind) << " of " << input[i] << " is " << output[i];
    }
  }
}

TEST_P(Elementwise, NanSurvivesEveryActivation) {
  const float input = NAN, slope = 0;
  for (const Activation& activation : kActivations) {
    float output = 0;
    elementwise(&input, 1, 1, {.slopes = &slope, .activation = activation}, &output);
    EXPECT_TRUE(std::isnan(output));
  }
}

}  // namespace
}  // namespace nnferry::kernels
