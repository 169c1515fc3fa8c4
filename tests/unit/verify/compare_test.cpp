#include "verify/outputs/compare.h"

#include <gtest/gtest.h>

#include "formats/onnx_text/onnx_text.h"

namespace nnferry {
namespace {

std::string mismatch(std::string_view expected, std::string_view actual) {
  return compare(parse_tensor_text(expected), parse_tensor_text(actual)).mismatch;
}

TEST(Compare, AllowsRoundingAndNoMore) {
  EXPECT_EQ(mismatch("float[2] {1, 0}", "float[2] {1.001, 0.00009}"), "");
  EXPECT_EQ(mismatch("float[2] {100, 0}", "float[2] {100, 0.5}"),
            "1 of 2 elements differ; the worst, at [1], is 0.5 instead of 0");
}

TEST(Compare, LargeNeighboursDoNotLoosenTheTolerance) {
  EXPECT_NE(mismatch("float[3] {-3e38, 2, 1}", "float[3] {-3e38, 2, 1.01}"), "");
  EXPECT_NE(mismatch("float[3] {-1e9, 2e-4, 1e-4}", "float[3] {-1e9, 2e-4, 1.1e-4}"), "");
  EXPECT_NE(mismatch("float[2] {-1e4, 0}", "float[2] {-1e4, 0.01}"), "");
  EXPECT_NE(mismatch("float[1,5] {320, 40, 610, 12, 0.5}", "float[1,5] {320, 40, 610, 12, 0.503}"), "");
}

TEST(Compare, NumbersBeyondAGapOrBesideScoresSetNoScale) {
  const auto is_caught = [](std::vector<float> values, size_t position) {
    const Tensor expected = Tensor::vector(values);
    values[position] *= 1.2F;
    return !compare(expected, Tensor::vector(values), Tolerance::of_scale_alone(0.02)).agrees();
  };
  std::vector<float> logits;
  std::vector<float> detections;
  for (int i = 1; i <= 100; ++i) {
    logits.insert(logits.end(), {0.09F * static_cast<float>(i), -100});
    detections.insert(detections.end(), {6.0F * static_cast<float>(i), 0.0099F * static_cast<float>(i)});
  }
  EXPECT_TRUE(is_caught(logits, 198));
  EXPECT_TRUE(is_caught(detections, 199));
}

TEST(Compare, AColumnOfSmallNumbersHasItsOwnScale) {
  std::vector<float> rows;
  for (int row = 0; row < 32; ++row) rows.insert(rows.end(), {0.9F, 0.001F});
  const Tensor expected = Tensor::of({32, 2}, rows);
  rows.back() += 2e-5F;
  EXPECT_FALSE(compare(expected, Tensor::of({32, 2}, rows)).agrees());
}

TEST(Compare, AChosenToleranceLetsThatShareOfLabelsDiffer) {
  const Tensor expected = parse_tensor_text("int64[4] {900, 5, 7, 1}");
  const Tensor actual = parse_tensor_text("int64[4] {901, 5, 7, 1}");
  EXPECT_FALSE(compare(expected, actual, Tolerance::of_scale_alone(0.2)).agrees());
  EXPECT_TRUE(compare(expected, actual, Tolerance::of_scale_alone(0.25)).agrees());
}

TEST(Compare, SpecialValuesAgreeOnlyWithThemselves) {
  EXPECT_EQ(mismatch("float[2] {nan, inf}", "float[2] {nan, inf}"), "");
  EXPECT_NE(mismatch("float[1] {1}", "float[1] {nan}"), "");
  EXPECT_NE(mismatch("float[1] {inf}", "float[1] {1}"), "");
  EXPECT_NE(mismatch("float[2] {inf, 1}", "float[2] {inf, 2}"), "");
}

TEST(Compare, IntegersTypesAndShapesMustBeEqual) {
  EXPECT_NE(mismatch("int64[1] {9007199254740992}", "int64[1] {9007199254740993}"), "");
  EXPECT_EQ(mismatch("float[1] {1}", "float {1}"), "it is float[] instead of float[1]");
}

TEST(Compare, MeasuresUnsignedErrorsAcrossTheSignBit) {
  const Comparison result = compare(parse_tensor_text("uint64[1] {9223372036854775807}"),
                                    parse_tensor_text("uint64[1] {9223372036854775809}"));
  EXPECT_EQ(result.largest_error, 2);
}

}  // namespace
}  // namespace nnferry
