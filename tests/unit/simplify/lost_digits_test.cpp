#include <fmt/format.h>
#include <gtest/gtest.h>

#include <string>

#include "support/simplified.h"

namespace nnferry {
namespace {

std::string after_merging(const std::string& nodes, const char* type = "float") {
  constexpr const char* kConstants = R"(
      {0}[2,2] m = {{1, -2, 3, 0.5}}, {0}[2] bias = {{-1, 0.75}}, {0}[2] learned = {{1e-8, 0.3}},
      {0}[2] ones = {{1, 1}}, {0}[2] far = {{1e6, 0}}, {0}[2] dead = {{1e-39, 1}},
      {0} one = {{1}}, {0} tiny = {{1e-8}}, {0} tenth = {{0.1}}, {0} two = {{2}})";
  return simplified(fmt::format("g ({0}[2,2] x) => ({0}[2,2] y) <{1}> {{ {2} }}", type,
                                fmt::format(kConstants, type), nodes));
}

TEST(LostDigits, AnEpsilonStaysWhereTheTypeCannotHoldIt) {
  EXPECT_EQ(after_merging("a = Sub(x, one) y = Add(a, tiny)"), "Sub Add");
  EXPECT_EQ(after_merging("a = Sub(x, one) y = Add(a, tiny)", "double"), "Add");
  EXPECT_EQ(after_merging("a = Sub(x, one) y = Add(a, tenth)"), "Add");
  EXPECT_EQ(after_merging("a = Gemm(x, m, bias) b = Add(a, tiny) y = MatMul(b, m)"), "Gemm Add MatMul");
}

TEST(LostDigits, ALearnedBiasMergesIfOnlyLayersSeeIt) {
  const std::string biased = "a = Gemm(x, m, bias) b = Add(a, learned) ";
  EXPECT_EQ(after_merging(biased + "r = Relu(b) y = MatMul(r, m)"), "Gemm Relu MatMul");
  EXPECT_EQ(after_merging(biased + "y = Relu(b)"), "Gemm Add Relu");
}

TEST(LostDigits, OnlyExactStepsMergeBeforeAPoleOrAThreshold) {
  EXPECT_EQ(after_merging("a = Gemm(x, m, bias) b = Mul(a, tenth) y = Div(x, b)"), "Gemm Mul Div");
  EXPECT_EQ(after_merging("a = Gemm(x, m, bias) b = Mul(a, tenth) y = Div(b, x)"), "Gemm Div");
  EXPECT_EQ(after_merging("a = MatMul(x, m) b = Mul(a, tenth) y = Floor(b)"), "MatMul Mul Floor");
  EXPECT_EQ(after_merging("a = MatMul(x, m) b = Mul(a, two) y = Floor(b)"), "MatMul Floor");
}

TEST(LostDigits, ANormalizationMergesUnlessItsMeanIsFar) {
  EXPECT_EQ(after_merging("a = MatMul(x, m) y = BatchNormalization(a, ones, bias, far, ones)"),
            "MatMul BatchNormalization");
  EXPECT_EQ(after_merging("a = MatMul(x, m) y = BatchNormalization(a, dead, bias, ones, ones)"), "Gemm");
}

}  // namespace
}  // namespace nnferry
