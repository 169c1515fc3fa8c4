#include "kernels/elementwise.h"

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
