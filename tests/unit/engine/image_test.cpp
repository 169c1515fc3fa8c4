#include <cmath>

#include "support/fast_kernels.h"

namespace nnferry {
namespace {

TEST(FastImages, Resize) {
  for (const std::string mode : {"nearest", "linear", "cubic"}) {
    for (const std::string scales : {"1.0,1.0,2.0,2.0", "1.0,0.5,1.7,0.6", "1.0,1.0,1.0,1.0"}) {
      EXPECT_TRUE(runs_fast(
          "s = Constant<value_floats=[" + scales + "]>() y = Resize<mode=\"" + mode + "\">(x, , s)", true));
    }
  }
}

TEST(FastImages, GridSample) {
  const std::string inputs = "(float[2,3,5,7] x, float[2,4,9,2] grid) => (float y) ";
  EXPECT_TRUE(runs_as("GridSample", inputs + "{y = GridSample(x, grid)}"));
  EXPECT_TRUE(runs_as("GridSample", inputs + "{y = GridSample<align_corners=1>(x, grid)}", 20));
  EXPECT_TRUE(runs_as("GridSample", inputs + R"({y = GridSample<padding_mode="border">(x, grid)})"));
  EXPECT_TRUE(runs_as("[GridSample]", inputs + R"({y = GridSample<padding_mode="reflection">(x, grid)})"));
  EXPECT_TRUE(runs_as("[GridSample]", inputs + R"({y = GridSample<mode="nearest">(x, grid)})"));
}

TEST(FastImages, GridSampleFarOutsideAndBesideInfinity) {
  const Feeds feeds = {{"x", Tensor::of<float>({1, 1, 2, 2}, {INFINITY, 2, 3, 4})},
                       {"grid", Tensor::of<float>({1, 1, 5, 2}, {NAN, 0, INFINITY, 1, 1e30F, -0.4F, 1.2F,
                                                                 1.2F, -0.9F, -0.9F})}};
  for (const std::string padding : {"zeros", "border"}) {
    EXPECT_TRUE(
        agrees_on("(float[1,1,2,2] x, float[1,1,5,2] grid) => (float y) {y = GridSample<padding_mode=\"" +
                      padding + "\">(x, grid)}",
                  feeds))
        << padding;
  }
}

// Boxes come in equal pairs, of which the later has the higher score.
TEST(FastImages, SuppressionRanksHundredsOfBoxes) {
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
