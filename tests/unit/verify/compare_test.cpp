#include "verify/compare.h"

#include <gtest/gtest.h>

#include "formats/onnx_text.h"

namespace nnferry {
namespace {

std::string mismatch(std::string_view expected, std::string_view actual) {
  return compare(parse_tensor_text(expected), parse_tensor_text(actual)).mismatch;
}

TEST(Compare, AllowsRoundingAndNoMore) {
  EXPECT_EQ(mismatch("float[2] {100, 0}", "float[2] {100.1, 0.009}"), "");
  EXPECT_EQ(mismatch("float[2] {100, 0}", "float[2] {100, 0.5}"),
            "1 of 2 elements differ; the worst, at [1], is 0.5 instead of 0");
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
