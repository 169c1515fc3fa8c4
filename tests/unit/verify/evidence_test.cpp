#include <gtest/gtest.h>

#include <algorithm>
#include <string>

#include "support/text_model.h"
#include "support/verdicts.h"

namespace nnferry {
namespace {

TEST(Evidence, ANewNanIsNeverRounding) {
  const char* head = "(float[9] x) => (float[9] y) <float tiny = {1e-12}>";
  const Pair pair = {"lost epsilon", head, "a = Abs(x) n = Add(a, tiny) y = Div(x, n)",
                     "n = Abs(x) y = Div(x, n)", "nan"};
  for (const Relation relation : {Relation::kRewritten, Relation::kUnrelated})
    expect_verdict(pair, relation, Verdict::kFailed, Feeds{{"x", ramp(9, 1.1F)}});
}

TEST(Evidence, AnOutputThatNeverVariesShowsNothing) {
  const char* head = "(float[9] x) => (float[?] y) <float far = {1e4}, float[3] w = {1,2,3}>";
  const Pair pairs[] = {
      {"constant", head, "z = Sub(x, x) y = Relu(z)", "", "is constant"},
      {"empty", head, "z = Sub(x, x) c = Greater(z, far) y = Compress(x, c)", "", "is empty"},
      {"one vector", head, "z = Sub(x, x) s = ReduceSum(z) y = Add(w, s)", "", "is constant"},
  };
  for (Pair pair : pairs) {
    pair.second = pair.first;
    expect_verdict(pair, Relation::kRewritten, Verdict::kNotVerified);
  }
  expect_verdict({"of weights alone", head, "y = Neg(w)", "y = Neg(w)"}, Relation::kRewritten,
                 Verdict::kPassed);
}

TEST(Evidence, AnInfiniteMaskIsNoOverflow) {
  const char* head =
      "(float[4,8] x, bool[4,8] keep) => (float[4,8] y) <float inf = {-inf}, float low = {-1e9}, float zero "
      "= {0}, bool[8] first = {1,0,0,0,0,0,0,0}>";
  const auto masked_with = [](const char* fill) {
    return fmt::format("k = Or(keep, first) m = Where(k, x, {}) y = Softmax(m)", fill);
  };
  const std::string infinite = masked_with("inf");
  expect_verdict({"no mask", head, infinite.c_str(), masked_with("zero").c_str()}, Relation::kUnrelated,
                 Verdict::kFailed);
  expect_verdict({"as good", head, infinite.c_str(), masked_with("low").c_str()}, Relation::kUnrelated,
                 Verdict::kPassed);
}

TEST(Evidence, AForcedBranchCountsOnlyIfItCouldHaveDiffered) {
  const char* head = "(float[4] x) => (float[4] y) <float k = {15}, float other = {17}>";
  const auto guarded = [](const char* threshold, const char* branch) {
    return fmt::format(
        "m = ReduceMax<keepdims=0>(x) c = Greater(m, {}) y = If<then_branch = t () => (float[4] a) {{ {} }}, "
        "else_branch = e () => (float[4] b) {{ b = Neg(x) }}>(c)",
        threshold, branch);
  };
  const Feeds inputs = {{"x", ramp(4, 1.1F)}};
  const auto expect = [&](const std::string& first, const std::string& second, Verdict verdict) {
    expect_verdict({"branch", head, first.c_str(), second.c_str()}, Relation::kUnrelated, verdict, inputs);
  };
  expect(guarded("k", "a = Sin(x)"), guarded("k", "a = Sin(x)"), Verdict::kPassed);
  expect(guarded("k", "a = Sin(x)"), guarded("other", "a = Sin(x)"), Verdict::kNotVerified);
  expect(guarded("k", "d = Sub(x, k) a = Sqrt(d)"), guarded("k", "d = Sub(x, k) a = Log(d)"),
         Verdict::kNotVerified);
}

TEST(Evidence, LabelsArePooledOverSamplesButEachSampleHasALimit) {
  const Model exact = model_from("g (float[N] x) => (int64[N] y) { y = Cast<to=7>(x) }");
  const Model clipped =
      model_from("g (float[N] x) => (int64[N] y) <float top = {50}> { c = Min(x, top) y = Cast<to=7>(c) }");
  const auto verdict_where_one_sample_has = [&](int wrong_labels) {
    const auto load = [&](size_t index) {
      std::vector<float> values = ramp(10, static_cast<float>(index % 5 + 1)).as<float>().copy();
      std::fill_n(values.begin(), index == 7 ? wrong_labels : 0, 99.0F);
      return Feeds{{"x", Tensor::vector(values)}};
    };
    return verify(exact, clipped, {Relation::kUnrelated, {100, load}, OutputRule::within(0.02)}).verdict();
  };
  EXPECT_EQ(verdict_where_one_sample_has(1), Verdict::kPassed);
  EXPECT_EQ(verdict_where_one_sample_has(10), Verdict::kFailed);
}

TEST(Evidence, UnknownNodesAreComparedAsWritten) {
  const char* head = "(float[9] x) => (float[9] y) <float[2] v = {1,2}, float[2] w = {1,3}>";
  const char* first = "y = local.Thing<a=1>(x, v)";
  expect_verdict({"attribute", head, first, "y = local.Thing<a=2>(x, v)", "other attributes"},
                 Relation::kUnrelated, Verdict::kFailed);
  expect_verdict({"weight", head, first, "y = local.Thing<a=1>(x, w)", "other weights"}, Relation::kUnrelated,
                 Verdict::kFailed);
  expect_verdict({"alike", head, first, first, "Thing"}, Relation::kUnrelated, Verdict::kNotVerified);
}

}  // namespace
}  // namespace nnferry
