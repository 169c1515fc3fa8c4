#include "kernels/simd/instruction_set.h"
#include "support/agreement.h"
#include "support/float_instruction_sets.h"

namespace nnferry {
namespace {

std::string kernels_of(const std::string& graph) {
  const auto model = seeded_model(graph);
  std::string kernels;
  for (const StepProfile& step : Session(model).profile(seeded_feeds(*model)).steps) {
    if (step.kernel != "transpose") kernels += (kernels.empty() ? "" : ", ") + step.kernel;
  }
  return kernels;
}

// The first two have too many weights to be packed on their first use.
const char* const kLarge = R"(
    (float[2,40,18,17] x, float[70,40,3,3] w1, float[260,70,1,1] w2, float[260,3,3,3] w3) => (float y) {
      a = Conv<pads=[1,1,1,1]>(x, w1)
      b = Conv<strides=[2,2]>(a, w2)
      y = ConvTranspose<strides=[2,2]>(b, w3)
    })";

TEST(Convolution, GivesTheSameBitsInEveryRunAndOnAnyThreads) {
  EXPECT_EQ(kernels_of(kLarge), "winograd 4x4, gemm, convolution");
  const auto model = seeded_model(kLarge);
  const Feeds feeds = seeded_feeds(*model);
  EXPECT_TRUE(agrees(Session(model), *model, feeds));
  const Tensor expected = Session(model, {.threads = 1}).run(feeds).front().tensor();
  for (const int threads : {1, 2, 5}) {
    const Session session(model, {.threads = threads});
    for (int run = 0; run < 3; ++run) EXPECT_TRUE(identical(session.run(feeds).front().tensor(), expected));
  }
}

TEST(Convolution, AppliesALeadingNormalizationInItsInputTransform) {
  EXPECT_TRUE(runs_as("> BatchNormalization+Conv+Add <", R"(
      (float[1,64,13,14] x, float[64,32,3,3] w, float[64] ws, float[64] wb, float[64] v) => (float y) {
        a = BatchNormalization(x, ws, wb, wb, v)
        b = Conv<pads=[1,1,1,1], group=2>(a, w)
        y = Add(b, x)
      })"));
}

TEST(Convolution, LeavesANormalizationThatOthersRead) {
  EXPECT_TRUE(runs_as("> BatchNormalization Conv+Add <", R"(
      (float[1,32,13,14] x, float[32,32,3,3] w, float[32] ws, float[32] wb, float[32] v) => (float y) {
        a = BatchNormalization(x, ws, wb, wb, v)
        b = Conv<pads=[1,1,1,1]>(a, w)
        y = Add(b, a)
      })"));
}

TEST(Convolution, HalvesALargeImageInTiles) {
  const std::string graph = R"(
      (float[1,96,31,28] x, float[96,96,3,3] w, float[96] ws, float[96] wb, float[96] v) => (float y) {
        a = BatchNormalization(x, ws, wb, wb, v)
        y = Conv<pads=[1,0,1,1], strides=[2,2]>(a, w)
      })";
  EXPECT_EQ(kernels_of(graph), "winograd 2x2");
  EXPECT_TRUE(runs_as("> BatchNormalization+Conv <", graph));
}

// The first addend is read again, the second is the convolution's own input, and the others are overwritten.
TEST(Convolution, OverwritesOnlyAnAddendThatHasServed) {
  EXPECT_TRUE(runs_as("> Conv Conv+Add Conv+Add Conv+Add Conv+Add Conv <", R"(
      (float[1,35,13,14] x, float[35,35,3,3] w3, float[35,35,1,1] w1) => (float y) {
        a = Conv(x, w1)
        b0 = Conv<pads=[1,1,1,1]>(x, w3)
        b = Add(b0, a)
        c0 = Conv<pads=[1,1,1,1]>(b, w3)
        c = Add(c0, b)
        d0 = Conv<pads=[1,1,1,1]>(c, w3)
        d = Add(d0, a)
        e0 = Conv(d, w1)
        e = Add(e0, c)
        y = Conv(e, w1)
      })"));
}

TEST(Convolution, WritesIntoAConcat) {
  EXPECT_TRUE(runs_as("> Conv+Relu MaxPool ConvTranspose Conv <", R"(
      (float[2,16,12,8] x, float[19,16,3,3] w1, float[19,5,2,2] w2, float[3,19,1,1] w3) => (float y) {
        a = Conv<pads=[1,1,1,1]>(x, w1)
        skip = Relu(a)
        b = MaxPool<kernel_shape=[2,2], strides=[2,2]>(skip)
        c = ConvTranspose<strides=[2,2]>(b, w2)
        d = Conv(skip, w3)
        y = Concat<axis=1>(c, skip, d)
      })"));
}

TEST(Convolution, CopiesIntoAConcatWhatCannotHaveGaps) {
  const auto model = seeded_model(R"(
      (float[1,3,4,4] x, float[3,3,1,1] w1, float[3,3,1,1] w2) => (float output, float y) {
        a = Conv(x, w1)
        sum = Add(a, x)
        twice = Conv(x, w2)
        output = Conv(sum, w2)
        b = Conv(twice, w1)
        inner = Concat<axis=1>(b, twice)
        y = Concat<axis=1>(sum, twice, inner, output)
      })");
  EXPECT_TRUE(agrees(Session(model), *model, seeded_feeds(*model)));
}

TEST(Convolution, ReadsNoChannelsOfItsOwnFromAConcatOfSinglePlanes) {
  const auto model = seeded_model(R"(
      (float[1,2,3,4] x, float[1,2,1,1] w1, float[3,1,2,2] w2) => (float y, float z) <int64[4] sizes = {1,2,2,3}> {
        a = Conv(x, w1)
        pixels = Reshape(a, sizes)
        image = Transpose<perm=[0,3,1,2]>(pixels)
        z = ConvTranspose<group=3>(image, w2)
        b = Conv(x, w1)
        y = Concat<axis=1>(a, b)
      })");
  EXPECT_TRUE(agrees(Session(model), *model, seeded_feeds(*model)));
}

TEST(Convolution, TakesThreeDimensions) {
  EXPECT_TRUE(runs_as("> Conv+Relu <", R"(
      (float[2,4,5,6,7] x, float[6,2,3,2,3] w, float[6] wb) => (float y) {
        a = Conv<pads=[2,0,1,1,1,1], strides=[2,1,1], dilations=[2,1,1], group=2>(x, w, wb)
        y = Relu(a)
      })"));
}

TEST(Convolution, TakesFewFilters) {
  EXPECT_TRUE(runs_as("> Conv ConvTranspose <", R"(
      (float[2,33,3,4,9] x, float[2,33,2,3,3] w1, float[33,1,3,2,5] w2) => (float a, float y) {
        a = Conv<pads=[1,1,1,1,1,1]>(x, w1)
        y = ConvTranspose<strides=[2,3,2], pads=[1,0,1,0,0,2]>(x, w2)
      })"));
}

// The phases of the strides have different numbers of taps, so some lay their weights out by filter.
TEST(Convolution, TakesTransposedPhasesOfDifferentLayouts) {
  for (const std::string& instruction_set : kernels::float_instruction_sets()) {
    const kernels::ScopedInstructionSet scope(instruction_set);
    for (const std::string sizes : {"3,1,5,5", "8,3,5,5", "18,3,3,3", "17,2,3,3", "64,6,7,7", "300,6,7,7"}) {
      const std::string channels = sizes.substr(0, sizes.find(','));
      const auto model = seeded_model("(float[1," + channels + ",2,3] x, float[" + sizes +
                                      "] w) => (float y) { y = ConvTranspose<strides=[2,2]>(x, w) }");
      const Session session(model);
      for (int run = 0; run < 2; ++run)
        EXPECT_TRUE(agrees(session, *model, seeded_feeds(*model))) << instruction_set << " " << sizes;
    }
  }
}

TEST(Convolution, UpsamplesSinglePlanes) {
  for (const std::string attributes :
       {"strides=[2,2]", "strides=[1,1], pads=[2,3,1,0]",
        "strides=[2,3], pads=[3,7,0,2], output_padding=[1,2]", "strides=[3,2], dilations=[2,5]",
        "strides=[5,7], pads=[0,1,0,0]", "strides=[2,2], auto_pad=\"SAME_UPPER\"",
        "strides=[3,3], output_shape=[16,42]"}) {
    const std::string text =
        "(float[2,1,5,13] x, float[1,1,3,4] w, float[1] wb) => (float y) { y = ConvTranspose<" + attributes +
        ">(x, w, wb) }";
    EXPECT_EQ(kernels_of(text), "plane upsampling") << attributes;
    const auto model = seeded_model(text);
    EXPECT_TRUE(agrees(Session(model), *model, seeded_feeds(*model))) << attributes;
  }
}

TEST(Convolution, TakesOneChannelPerGroup) {
  EXPECT_TRUE(runs_as("> Conv ConvTranspose <", R"(
      (float[2,133,2,3,4] x, float[133,1,3,3,3] w1, float[133,1,5,5,5] w2, float[133] wb) => (float y) {
        a = Conv<pads=[1,1,1,1,1,1], group=133>(x, w1)
        y = ConvTranspose<strides=[1,2,2], pads=[2,1,1,2,1,1], group=133>(a, w2, wb)
      })"));
}

TEST(Convolution, TakesWeightsAtRunTime) {
  EXPECT_TRUE(runs_as("> Conv+Relu <", R"(
      (float[1,16,40,30] x, float[20,16,3,3] filters, float[20] bias) => (float y) {
        a = Conv(x, filters, bias)
        y = Relu(a)
      })"));
}

TEST(Convolution, TakesOverAPadOfZeros) {
  EXPECT_TRUE(runs_as("> Pad+Conv <", R"(
      (float[1,3,6,5] x, float[4,3,3,3] w) => (float y) <int64[8] pads = {0,0,0,1,0,0,2,4}> {
        a = Pad(x, pads)
        y = Conv<pads=[1,0,0,1], strides=[2,2]>(a, w)
      })"));
  for (const std::string pad : {"Pad(x, pads, one)", "Pad<mode=\"edge\">(x, pads)", "Pad(x, crop)"}) {
    const auto model = seeded_model(R"((float[1,3,6,5] x, float[4,3,3,3] w) => (float y)
        <int64[8] pads = {0,0,1,1,0,0,1,1}, int64[8] crop = {0,0,-1,1,0,0,1,1}, float one = {1}> { a = )" +
                                    pad + " y = Conv(a, w) }");
    EXPECT_TRUE(agrees(Session(model), *model, seeded_feeds(*model))) << pad;
  }
}

TEST(Convolution, TransposedIsOneStep) {
  const struct {
    std::string x, w, attributes;
  } cases[] = {
      {"2,4,3,5", "4,6,2,2", "strides=[2,2]"},
      {"1,4,3,9", "4,3,4,3", "strides=[2,3], pads=[1,2,1,0], group=2"},
      {"2,3,3,2", "3,6,2,3", "strides=[3,4], dilations=[3,2], output_padding=[2,1]"},
      {"1,2,4,4", "2,6,3,3", "strides=[2,2], auto_pad=\"SAME_LOWER\""},
      {"1,2,2,3", "2,6,3,3", "strides=[3,2], output_shape=[2,8]"},
      {"2,6,11", "6,1,5", "strides=[2], dilations=[3], pads=[7,1], group=6"},
      {"2,2,2,3,4", "2,6,3,2,1", "strides=[2,1,2], pads=[1,0,0,0,1,0]"},
  };
  for (const auto& c : cases) {
    EXPECT_TRUE(runs_as("> ConvTranspose+Relu <", "(float[" + c.x + "] x, float[" + c.w +
                                                      "] w, float[6] wb) => (float y) { a = ConvTranspose<" +
                                                      c.attributes + ">(x, w, wb) y = Relu(a) }"))
        << c.attributes;
  }
}

}  // namespace
}  // namespace nnferry
