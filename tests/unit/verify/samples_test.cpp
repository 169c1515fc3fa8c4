#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <functional>
#include <set>
#include <vector>

#include "base/codes.h"
#include "support/text_model.h"
#include "verify/samples/sample_search.h"

namespace nnferry {
namespace {

struct Recording {
  std::vector<Feeds> samples;
  std::vector<SampleKind> kinds;
  SearchResult result;

  std::set<Ints> shapes(size_t input = 0) const {
    std::set<Ints> found;
    for (const Feeds& feeds : samples) found.insert(feeds[input].datum.tensor().shape());
    return found;
  }

  bool has(const std::function<bool(const std::vector<double>&)>& holds, size_t input = 0) const {
    return std::ranges::any_of(
        samples, [&](const Feeds& feeds) { return holds(feeds[input].datum.tensor().as<double>().copy()); });
  }

  bool has_number(double number) const {
    return has([&](const std::vector<double>& values) { return std::ranges::count(values, number) > 0; });
  }
};

Recording record(const std::string& graph, const std::string& other_graph = "",
                 Extremes extremes = Extremes::kInclude) {
  const Model model = model_from("g " + graph, 17);
  const Model other = model_from("g " + (other_graph.empty() ? graph : other_graph), 17);
  Sampler sampler(model, &other);
  Recording recording;
  const auto compare = [&](const Feeds& feeds, SampleKind kind) {
    recording.samples.push_back(feeds);
    recording.kinds.push_back(kind);
    return SampleOutcome{true, true, false};
  };
  recording.result = search_samples(sampler, {compare, [](bool) { return true; }}, extremes);
  return recording;
}

double mean_power(const std::vector<double>& values, int exponent) {
  double sum = 0;
  for (const double value : values) sum += std::pow(value, exponent);
  return sum / static_cast<double>(values.size());
}

TEST(Samples, TheFirstIsNormallyDistributedHoweverLarge) {
  const Recording found =
      record("(float[400,500] x) => (float[400,500] y) <float k = {255}> { y = Div(x, k) }");
  const std::vector<double> values = found.samples.front().front().datum.tensor().as<double>().copy();
  EXPECT_FALSE(found.kinds.front().is_extreme);
  EXPECT_NEAR(mean_power(values, 1), 0, 0.03);
  EXPECT_NEAR(mean_power(values, 2), 1, 0.05);
  EXPECT_NEAR(mean_power(values, 4), 3, 0.3);
  EXPECT_GT(std::set(values.begin(), values.end()).size(), 0.99 * 400 * 500);
}

TEST(Samples, ExtremesCanBeLeftOut) {
  const Recording found =
      record("(float[N,9] x) => (float[N,9] y) <float k = {70}> { y = Min(x, k) }", "", Extremes::kLeaveOut);
  EXPECT_GT(found.shapes().size(), 1);
  EXPECT_TRUE(std::ranges::none_of(found.kinds, &SampleKind::is_extreme));
  EXPECT_FALSE(found.has([](const std::vector<double>& values) { return std::ranges::max(values) > 6; }));
}

TEST(Samples, HitThresholdsBehindCastsAffineStepsAndBodies) {
  EXPECT_TRUE(
      record(
          "(float[40] x) => (bool[40] y) <float k = {255}, float t = {0.5}> { u = Div(x, k) y = Less(u, t) }")
          .has_number(127.5));
  EXPECT_TRUE(record("(int64[40] x) => (bool[40] y) <float k = {1000}, float t = {5}> { f = Cast<to=1>(x) u "
                     "= Sub(k, f) y = Less(u, t) }")
                  .has_number(995));
  EXPECT_TRUE(record("(float[40] x) => (bool[40] y) <float t = {77}> { y = Scan<num_scan_inputs=1, body = b "
                     "(float e) => (bool o) { o = Less(e, t) }>(x) }")
                  .has_number(77));
  const Recording single = record("(float x) => (bool y) <float t = {77}> { a = Abs(x) y = Less(a, t) }");
  EXPECT_TRUE(single.has_number(77) && single.has_number(-77));
}

TEST(Samples, TheOtherModelsConstantsCount) {
  EXPECT_TRUE(record("(float[40] x) => (float[40] y) { y = Neg(x) }",
                     "(float[40] z) => (float[40] y) <float t = {-4321}> { m = Max(z, t) y = Neg(m) }")
                  .has_number(-4321));
}

TEST(Samples, FollowAStoredMeanAndDeviationOfEachFeature) {
  const Recording found = record(
      "(float[50,2] x) => (float[50,2] y) <float[2] m = {48, -7000}, float[2] s = {0.01, 30}> { c = Sub(x, "
      "m) y = Div(c, s) }");
  const Elements<double> second = found.samples.at(1).front().datum.tensor().as<double>();
  for (size_t row = 0; row < 50; ++row) {
    EXPECT_NEAR(second[2 * row], 48, 0.05);
    EXPECT_NEAR(second[2 * row + 1], -7000, 150);
  }
}

TEST(Samples, HoldASpecialTokenInEveryRow) {
  const Recording found = record("(int64[3,5] x) => (bool[3,5] y) <int64 k = {102}> { y = Equal(x, k) }");
  const Ints tokens = found.samples.front().front().datum.tensor().ints();
  for (int64_t row = 0; row < 3; ++row)
    EXPECT_GT(std::ranges::count(std::span(tokens).subspan(5 * row, 5), 102), 0);
}

TEST(Samples, HitTheOneRowInWhichTwoTablesDiffer) {
  const auto table_with = [](int odd_one) {
    std::string rows;
    for (int row = 0; row < 3000; ++row) rows += fmt::format("{},", row == 1234 ? odd_one : 0);
    return fmt::format("(int64[2] x) => (float[2] y) <float[3001] t = {{{}0}}> {{ y = Gather(t, x) }}", rows);
  };
  EXPECT_TRUE(record(table_with(0), table_with(1)).has_number(1234));
}

TEST(Samples, MasksAreKnownByUseAndDifferBetweenRows) {
  const struct {
    const char* nodes;
    double data;
    double padding;
  } cases[] = {
      {"d = Sub(one, m) p = Mul(d, low) s = Add(x, p) y = Softmax(s)", 1, 0},
      {"p = Mul(m, low) s = Add(x, p) y = Softmax(s)", 0, 1},
      {"b = Cast<to=9>(m) y = Where(b, x, low)", 1, 0},
  };
  for (const auto& [nodes, data, padding] : cases) {
    const Recording found = record(fmt::format(
        "(float[2,8] m, float[2,8] x) => (float[2,8] y) <float one = {{1}}, float low = {{-1e9}}> {{ {} }}",
        nodes));
    const Elements<double> mask = found.samples.front().front().datum.tensor().as<double>();
    EXPECT_EQ(std::ranges::count(mask.first(9), data), 9) << nodes;
    EXPECT_EQ(mask.back(), padding) << nodes;
  }
}

TEST(Samples, AnAdditiveMaskHoldsZerosAndLargeNegativeNumbers) {
  const Recording found = record(
      "(float[2,8] mask, float[2,8] x) => (float[2,8] y) { n = Neg(x) s = Add(n, mask) y = Softmax(s) }");
  const Elements<double> mask = found.samples.front().front().datum.tensor().as<double>();
  EXPECT_EQ(mask.front(), 0);
  EXPECT_LT(mask.back(), -1000);
}

TEST(Samples, LengthsLieAroundTheEndOfASliceBehindAStride) {
  const std::set<Ints> shapes =
      record(
          "(float[1,1,T] x) => (float[1,1,?] y) <int64[1] s = {0}, int64[1] e = {300}, int64[1] a = {2}> { p "
          "= MaxPool<kernel_shape=[2], strides=[2]>(x) y = Slice(p, s, e, a) }")
          .shapes();
  for (const int64_t length : {599, 600, 604}) EXPECT_TRUE(shapes.contains({1, 1, length})) << length;
}

TEST(Samples, LengthsFitAChunk) {
  const Recording found =
      record("(float[1,T] x) => (float[?,37] y) <int64[2] s = {-1, 37}> { y = Reshape(x, s) }");
  ASSERT_FALSE(found.samples.empty());
  for (const Ints& shape : found.shapes()) EXPECT_EQ(shape.back() % 37, 0);
}

TEST(Samples, SizesOfOneNameDifferOnlyWhereTheModelAllowsIt) {
  const auto lengths_with = [](std::string_view node) {
    std::set<std::pair<int64_t, int64_t>> lengths;
    for (const Feeds& feeds :
         record(fmt::format("(float[1,T] a, float[1,T] b) => (float[?,?] y) {{ y = {}(a, b) }}", node))
             .samples)
      lengths.emplace(feeds[0].datum.tensor().dim(1), feeds[1].datum.tensor().dim(1));
    return lengths;
  };
  const auto are_unequal = [](const auto& pair) { return pair.first != pair.second; };
  const auto do_not_broadcast = [](const auto& pair) {
    return pair.first != pair.second && pair.first > 1 && pair.second > 1;
  };
  EXPECT_TRUE(std::ranges::any_of(lengths_with("Concat<axis=1>"), do_not_broadcast));
  EXPECT_TRUE(std::ranges::none_of(lengths_with("Concat<axis=0>"), are_unequal));
  const auto broadcast = lengths_with("Add");
  EXPECT_TRUE(std::ranges::none_of(broadcast, do_not_broadcast));
  EXPECT_TRUE(broadcast.contains({64, 1}) && broadcast.contains({1, 64}));
}

TEST(Samples, ABatchNamedLikeTheHeightStaysSmall) {
  for (const char* name : {"None", "n"}) {
    const std::set<Ints> shapes =
        record(fmt::format("(float[{0},1,{0},{0}] x) => (float[?,1,?,?] y) {{ y = Neg(x) }}", name)).shapes();
    EXPECT_TRUE(std::ranges::all_of(shapes, [](const Ints& shape) { return shape[0] <= 3; })) << name;
    EXPECT_TRUE(std::ranges::any_of(shapes, [](const Ints& shape) { return shape[2] != shape[3]; })) << name;
  }
}

TEST(Samples, FallBetweenTwoThresholdsBehindLayers) {
  const auto gate_at = [](double threshold) {
    return fmt::format(
        "(float[64] x) => (bool y) <float t = {{{}}}> {{ s = Mul(x, x) m = ReduceMean<keepdims=0>(s) y = "
        "Less(m, t) }}",
        threshold);
  };
  EXPECT_TRUE(record(gate_at(300), gate_at(310)).has([](const std::vector<double>& values) {
    return mean_power(values, 2) > 300 && mean_power(values, 2) < 310;
  }));
}

TEST(Samples, SayWhenThereAreNone) {
  const Recording found = record("(float[N,3] a, float[N,4] b) => (float[N,3] y) { y = Add(a, b) }");
  EXPECT_TRUE(found.samples.empty());
  EXPECT_EQ(found.result.gap.value_or(Problem{}).code, Code::kNoSample);
}

}  // namespace
}  // namespace nnferry
