#include <limits>

#include "support/agreement.h"

namespace nnferry {
namespace {

constexpr float kInfinity = std::numeric_limits<float>::infinity();
constexpr float kNan = std::numeric_limits<float>::quiet_NaN();

testing::AssertionResult agrees_on(const std::string& graph, const Feeds& feeds) {
  const auto model = seeded_model(graph);
  return agrees(Session(model), *model, feeds);
}

TEST(Special, GridSample) {
  const std::string inputs = "(float[2,3,5,7] x, float[2,4,9,2] grid) => (float y) ";
  EXPECT_TRUE(runs_as("GridSample", inputs + "{y = GridSample(x, grid)}"));
  EXPECT_TRUE(runs_as("GridSample", inputs + "{y = GridSample<align_corners=1>(x, grid)}", 20));
  EXPECT_TRUE(runs_as("GridSample", inputs + R"({y = GridSample<padding_mode="border">(x, grid)})"));
  EXPECT_TRUE(runs_as("[GridSample]", inputs + R"({y = GridSample<padding_mode="reflection">(x, grid)})"));
  EXPECT_TRUE(runs_as("[GridSample]", inputs + R"({y = GridSample<mode="nearest">(x, grid)})"));
}

TEST(Special, GridSampleFarOutsideAndBesideInfinity) {
  const Feeds feeds = {{"x", Tensor::of<float>({1, 1, 2, 2}, {kInfinity, 2, 3, 4})},
                       {"grid", Tensor::of<float>({1, 1, 5, 2}, {kNan, 0, kInfinity, 1, 1e30F, -0.4F, 1.2F,
                                                                 1.2F, -0.9F, -0.9F})}};
  for (const std::string padding : {"zeros", "border"}) {
    EXPECT_TRUE(
        agrees_on("(float[1,1,2,2] x, float[1,1,5,2] grid) => (float y) {y = GridSample<padding_mode=\"" +
                      padding + "\">(x, grid)}",
                  feeds))
        << padding;
  }
}

TEST(Special, Stft) {
  const auto graph = [](const std::string& inputs, const std::string& node) {
    return "(" + inputs +
           ") => (float y) <int64 step = {5}, int64 one = {1}, int64 eight = {8}> {y = " + node + "}";
  };
  EXPECT_TRUE(runs_as("STFT", graph("float[3,100,1] x, float[32] w", "STFT(x, step, w)")));
  EXPECT_TRUE(runs_as("STFT", graph("float[1,40,1] x, float[2] x2", "STFT<onesided=0>(x, step, x2)")));
  EXPECT_TRUE(runs_as("STFT", graph("float[2,40] x", "STFT(x, step, , eight)")));
  EXPECT_TRUE(runs_as("STFT", graph("float[1,9,1] x", "STFT(x, step, , one)")));
  EXPECT_TRUE(runs_as("[STFT]", graph("float[1,40,1] x, float[12] w", "STFT(x, step, w)")));
  EXPECT_TRUE(runs_as("[STFT]", graph("float[1,40,2] x, float[8] w", "STFT<onesided=0>(x, step, w)")));
}

TEST(Special, TopK) {
  for (const std::string attributes : {"<axis=1>", "<largest=0>", "<axis=-3>"}) {
    const std::string graph =
        "(float[3,4,5] x) => (float y, int64 places) <int64[1] k = {3}> {y, places = TopK" + attributes +
        "(x, k)}";
    EXPECT_TRUE(runs_as("TopK", graph)) << attributes;
    std::vector<float> ties(60, 1);
    ties[2] = ties[7] = ties[8] = kNan;
    ties[3] = -kInfinity;
    EXPECT_TRUE(agrees_on(graph, {{"x", Tensor::of({3, 4, 5}, ties)}})) << attributes;
  }
}

// Boxes come in equal pairs, of which the later has the higher score.
TEST(Special, SuppressionRanksHundredsOfBoxes) {
  std::vector<float> boxes;
  std::vector<float> scores;
  Ints expected;
  for (int pair = 0; pair < 350; ++pair) {
    const auto left = static_cast<float>(2 * pair);
    boxes.insert(boxes.end(), {0, left, 1, left + 1, 0, left, 1, left + 1});
    scores.insert(scores.end(), {left, left + 1});
    expected.insert(expected.begin(), {0, 0, 2 * pair + 1});
  }
  const Session session(seeded_model(R"((float[1,700,4] boxes, float[1,1,700] scores) => (int64[n,3] y)
      <int64[1] most = {1000}> {y = NonMaxSuppression(boxes, scores, most)})"));
  const Feeds feeds = {{"boxes", Tensor::of({1, 700, 4}, boxes)},
                       {"scores", Tensor::of({1, 1, 700}, scores)}};
  EXPECT_EQ(session.run(feeds).front().tensor().ints(), expected);
}

}  // namespace
}  // namespace nnferry
