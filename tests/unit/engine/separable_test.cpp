#include <fmt/format.h>

#include "support/agreement.h"

namespace nnferry {
namespace {

TEST(Separable, AnInvertedResidualBlockIsOneStep) {
  EXPECT_TRUE(runs_as("> Conv+Relu+Conv+PRelu+Conv+Add <", R"(
      (float[2,3,31,50] x, float[70,3,1,1] w1, float[70,1,3,3] w2, float[3,70,1,1] w3, float[70] wb,
       float[70,1,1] ws) => (float y) {
        a = Conv(x, w1, wb)
        b = Relu(a)
        c = Conv<group=70, pads=[1,1,1,1]>(b, w2, wb)
        d = PRelu(c, ws)
        e = Conv(d, w3)
        y = Add(e, x)
      })"));
}

TEST(Separable, BandsCoverAnyWindowOnAnyNumberOfThreads) {
  for (const char* window :
       {"strides=[2,2], pads=[0,0,1,1]", "strides=[3,1]", "dilations=[3,1], pads=[29,0,31,0]"}) {
    const auto model = seeded_model(fmt::format(R"(
        (float[1,2,44,60] x, float[66,2,1,1] w1, float[66,1,2,2] w2) => (float y) {{
          a = Conv(x, w1)
          y = Conv<group=66, {}>(a, w2)
        }})",
                                                window));
    const Feeds feeds = seeded_feeds(*model);
    const Session one(model, {.threads = 1}), three(model, {.threads = 3});
    EXPECT_EQ(steps_of(one, feeds), "> Conv+Conv <");
    EXPECT_TRUE(agrees(one, *model, feeds)) << window;
    EXPECT_EQ(one.run(feeds)[0].tensor().bytes(), three.run(feeds)[0].tensor().bytes());
  }
}

TEST(Separable, KeepsAnImageThatIsNeededAgain) {
  EXPECT_TRUE(runs_as("> Conv Conv+Conv+Add <", R"(
      (float[1,2,60,60] x, float[20,2,1,1] w1, float[20,1,3,3] w2, float[20,20,1,1] w3) => (float y) {
        a = Conv(x, w1)
        b = Conv<group=20, pads=[1,1,1,1]>(a, w2)
        c = Conv(b, w3)
        y = Add(c, a)
      })"));
}

TEST(Separable, SmallGroupsAndSingleColumns) {
  EXPECT_TRUE(runs_as("> Conv+Relu Conv <", R"(
      (float[2,10,19,1] x, float[5,2,3,1] w1, float[5,1,4,1] w2, float[5] wb) => (float y) {
        a = Conv<group=5, pads=[1,0,2,0]>(x, w1, wb)
        b = Relu(a)
        y = Conv<group=5, strides=[2,1]>(b, w2)
      })"));
}

}  // namespace
}  // namespace nnferry
