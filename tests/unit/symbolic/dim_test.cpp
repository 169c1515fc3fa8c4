#include "symbolic/dim.h"

#include <gtest/gtest.h>

#include <array>
#include <random>

#include "support/errors.h"
#include "symbolic/shape.h"

namespace nnferry {
namespace {

const Dim kN = Dim::symbol("N");
const Dim kH = Dim::symbol("H");

TEST(Dim, EqualValuesHaveOneForm) {
  EXPECT_EQ(((kN + 1) * (kN - 1)).text(), "N*N-1");
  EXPECT_EQ((kN + kN + kN).text(), "N*3");
  EXPECT_EQ((floor_div(kH - 1, 2) + 1).text(), "(H+1)//2");
  EXPECT_EQ(ceil_div(ceil_div(kH, 2), 2).text(), "(H+3)//4");
  EXPECT_EQ(floor_div(kN * kH * 6, kN * 2).text(), "H*3");
  EXPECT_EQ(floor_div(kN * kH, kN * 2).text(), "H//2");
  EXPECT_EQ((floor_div(kH, 2) * 2).text(), "(H//2)*2");
  EXPECT_EQ((-floor_div(kH, 2)).text(), "-(H//2)");
}

TEST(Dim, ComparisonHasThreeAnswers) {
  EXPECT_EQ(less(kN, kN + 1), Truth::kYes);
  EXPECT_EQ(equal(kN, -1), Truth::kNo);
  EXPECT_EQ(less(0, kN), Truth::kMaybe);
  EXPECT_EQ(equal(Dim::unknown(), Dim::unknown()), Truth::kMaybe);
  EXPECT_EQ(less_equal(kH, ceil_div(kH, 2) * 2), Truth::kYes);
  EXPECT_EQ(min(kN, INT64_MAX), kN);
  EXPECT_EQ(min(min(kN, 5), kN), min(kN, 5));
}

TEST(Dim, BroadcastAssumesOnlyThatTheRunSucceeds) {
  EXPECT_EQ(broadcast(kN, 1), kN);
  EXPECT_EQ(broadcast(kN, 5), 5);
  EXPECT_EQ(broadcast(kN, kH).text(), "broadcast(H,N)");
  EXPECT_TRUE(fails_with("[2,3] and [4] do not broadcast", [] { broadcast(Shape{2, 3}, Shape{4}); }));
}

TEST(Dim, OverflowAndGrowthGiveUnknowns) {
  EXPECT_TRUE((kN * INT64_MAX * 2).has_unknown());
  Dim size = kH;
  for (int layer = 0; layer < 200; ++layer) size = max(size * 2 - kN, floor_div(size, 3));
  EXPECT_TRUE(size.has_unknown());
}

// An expression with its plain values at a few points.
struct Sample {
  static constexpr std::array<int64_t, 6> kNs = {0, 1, 2, 7, 1, 30};
  static constexpr std::array<int64_t, 6> kHs = {0, 5, 1, 7, 0, 11};
  Dim dim;
  std::array<int64_t, 6> values;
};

Sample random_sample(std::mt19937& random, int depth) {
  if (depth == 0) {
    const int64_t leaf = static_cast<int64_t>(random() % 14) - 4;
    if (leaf > 5) return leaf % 2 == 0 ? Sample{kN, Sample::kNs} : Sample{kH, Sample::kHs};
    return {leaf, {leaf, leaf, leaf, leaf, leaf, leaf}};
  }
  Sample a = random_sample(random, depth - 1);
  const Sample b = random_sample(random, static_cast<int>(random() % depth));
  const auto choice = random() % 6;
  const auto combine = [&](const auto& x, const auto& y) {
    using std::max, std::min;
    const auto results = {x + y, x - y, x * y, min(x, y), max(x, y), floor_div(x, y * y + 1)};
    return results.begin()[choice];
  };
  a.dim = combine(a.dim, b.dim);
  for (size_t point = 0; point < a.values.size(); ++point)
    a.values[point] = combine(a.values[point], b.values[point]);
  return a;
}

TEST(Dim, RandomExpressionsAgreeWithPlainArithmetic) {
  std::mt19937 random(1);
  for (int trial = 0; trial < 3000; ++trial) {
    const Sample a = random_sample(random, 3);
    const Sample b = random_sample(random, 2);
    const Truth claim = less_equal(a.dim, b.dim);
    for (size_t point = 0; point < a.values.size(); ++point) {
      const Dim value = a.dim.substitute(
          [&](const std::string& name) { return name == "N" ? Sample::kNs[point] : Sample::kHs[point]; });
      ASSERT_TRUE(value == a.values[point] || a.dim.has_unknown()) << a.dim.text();
      const Truth wrong = a.values[point] <= b.values[point] ? Truth::kNo : Truth::kYes;
      ASSERT_NE(claim, wrong) << a.dim.text() << " <= " << b.dim.text();
    }
  }
}

}  // namespace
}  // namespace nnferry
