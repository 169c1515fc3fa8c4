#include <fmt/format.h>
#include <gtest/gtest.h>

#include <string>

#include "support/simplified.h"

namespace nnferry {
namespace {

// The nodes lead from x to y, and may use these constants.
std::string after(const std::string& x, const std::string& y, const std::string& nodes, int opset = 17,
                  const simplify::Options& options = {}) {
  constexpr const char* kConstants = R"(
      float[2,2,1,1] w = {1, -2, 3, 0.5}, float[2,1,1,2] grouped = {1, -2, 3, 0.5},
      float[4,1,1,1] four = {1, -2, 3, 0.5}, float[2,2] m = {1, -2, 3, 0.5},
      float[2] a = {0.5, -3}, float[2] b = {2, 0.25}, float[2,1,1] channels = {-1.5, 4},
      float[2,1,1] gap = {0, 1}, float[2,1] column = {3, 5}, float[1,1,1,1,1] deep = {2},
      float half = {0.5}, float one = {1}, float two = {2}, float three = {3}, float six = {6},
      float zero = {0}, float root = {1.4142135}, float epsilon = {0.00001}, float huge = {12582912},
      int64[8] around = {0, 0, 1, 0, 0, 0, 1, 1}, int64[8] crop = {0, 0, -1, 0, 0, 0, 3, 1},
      float minus = {-1}, int64[1] last = {-1})";
  return simplified(fmt::format("g (float[{}] x) => (float[{}] y) <{}> {{ {} }}", x, y, kConstants, nodes),
                    opset, options);
}

std::string on_image(const std::string& nodes) { return after("N,2,2,2", "N,?,?,?", nodes); }
std::string on_matrix(const std::string& nodes, int opset = 17) { return after("2,2", "2,2", nodes, opset); }

TEST(ScalesPass, MergesIntoTheLayerBefore) {
  const std::string tail = " n = BatchNormalization(c, a, b, a, b) s = Div(n, channels) y = Sub(s, half)";
  EXPECT_EQ(on_image("c = Conv(x, w)" + tail), "Conv");
  EXPECT_EQ(on_image("c = Conv<group = 2>(x, grouped, a)" + tail), "Conv");
  EXPECT_EQ(on_image("c = ConvTranspose(x, w, b)" + tail), "ConvTranspose");
  EXPECT_EQ(on_image("c = ConvTranspose<group = 2>(x, grouped)" + tail), "ConvTranspose");
  EXPECT_EQ(after("1,4,2,2", "1,2,2,2", "c = ConvTranspose<group = 2>(x, four)" + tail), "ConvTranspose");
  EXPECT_EQ(on_matrix("c = Gemm<alpha = 2.0, beta = 3.0>(x, m, a) y = Mul(b, c)"), "Gemm");
  EXPECT_EQ(on_matrix("c = Gemm<transB = 1, beta = 3.0>(x, m) y = BatchNormalization(c, a, b, a, b)"),
            "Gemm");
  EXPECT_EQ(after("N,3,2", "N,3,2", "c = MatMul(x, m) y = Mul(c, a)"), "MatMul");
}

TEST(ScalesPass, MergesAScaleIntoTheLayerAfter) {
  EXPECT_EQ(on_image("s = Mul(x, channels) y = Conv<pads = [1, 1, 1, 1]>(s, w, a)"), "Conv");
  EXPECT_EQ(on_image("s = Mul(x, channels) y = Conv<group = 2>(s, four)"), "Conv");
  EXPECT_EQ(on_image("s = Mul(x, channels) y = ConvTranspose(s, w)"), "ConvTranspose");
  EXPECT_EQ(on_matrix("s = Mul(x, column) y = Gemm<transA = 1>(s, m)"), "Gemm");
  EXPECT_EQ(on_matrix("s = Mul(x, a) y = Gemm<transA = 1>(s, m)"), "Mul Gemm");
  EXPECT_EQ(on_image("s = Add(x, channels) y = Conv<pads = [1, 1, 1, 1]>(s, w)"), "Add Conv");
}

TEST(ScalesPass, MergesIntoBatchNormalization) {
  EXPECT_EQ(on_image("s = Mul(x, channels) t = Add(s, half) n = BatchNormalization(t, a, b, a, b) "
                     "o = BatchNormalization(n, b, a, a, b) y = Mul(o, channels)"),
            "BatchNormalization");
  EXPECT_EQ(on_image("s = Mul(x, gap) y = BatchNormalization(s, a, b, a, b)"), "Mul BatchNormalization");
}

TEST(ScalesPass, LeavesWhatIsNoScaleOfChannels) {
  EXPECT_EQ(on_image("c = Conv(x, w) y = Mul(c, a)"), "Conv Mul");
  EXPECT_EQ(on_image("c = Conv(x, w) y = Div(channels, c)"), "Conv Div");
  EXPECT_EQ(on_image("c = Conv(x, w) y = Div(c, gap)"), "Conv Div");
  EXPECT_EQ(on_image("c = Conv(x, w) s = Mul(c, channels) y = Max(s, c)"), "Conv Mul Max");
  EXPECT_EQ(after("1,2,2,2", "1,1,2,2,2", "c = Conv(x, w) y = Mul(c, deep)"), "Conv Mul");
  EXPECT_EQ(on_matrix("c = Gemm(x, m, column) y = Mul(c, a)"), "Gemm Mul");
  EXPECT_EQ(after("N,2,2", "N,2,2", "c = MatMul(x, m) y = BatchNormalization(c, a, b, a, b)"),
            "MatMul BatchNormalization");
}

TEST(ScalesPass, CopiesSharedWeightsOnlyWithinTheGrowthAllowed) {
  const std::string nodes = "c = Conv(x, w) s = Mul(c, channels) r = Relu(s) y = Conv(r, w)";
  EXPECT_EQ(on_image(nodes), "Conv Relu Conv");
  EXPECT_EQ(after("1,2,2,2", "1,2,2,2", nodes, 17, {.max_growth = 8}), "Conv Mul Relu Conv");
}

TEST(GemmPass, TakesInAddendAndTransposes) {
  EXPECT_EQ(on_matrix("p = MatMul(x, m) y = Add(column, p)", 9), "Gemm");
  EXPECT_EQ(on_matrix("t = Transpose(x) p = MatMul(t, t) y = Add(p, x)"), "Gemm");
  EXPECT_EQ(on_matrix("t = Transpose(x) y = Gemm<transA = 1>(t, m, a)"), "Gemm");
  EXPECT_EQ(on_matrix("t = Transpose(x) y = MatMul(t, m)", 10), "Transpose MatMul");
  EXPECT_EQ(after("N,3,2", "N,3,2", "p = MatMul(x, m) y = Add(p, a)"), "MatMul Add");
  EXPECT_EQ(after("1,2", "2,2", "p = MatMul(x, m) y = Add(p, column)"), "MatMul Add");
}

TEST(ScalesPass, KeepsASumThatRoundsToWholeNumbers) {
  EXPECT_EQ(on_matrix("p = Add(x, huge) r = Sub(p, huge) y = Add(r, half)"), "Add Sub Add");
  EXPECT_EQ(on_image("c = Conv(x, w) p = Add(c, huge) y = Sub(p, huge)"), "Conv Add Sub");
  EXPECT_EQ(on_image("p = Add(x, huge) r = Sub(p, huge) y = BatchNormalization(r, a, b, a, b)"),
            "Add Sub BatchNormalization");
}

TEST(ScalesPass, KeepsFactorsOutOfHalfPrecisionParameters) {
  EXPECT_EQ(on_image("h = Cast<to = 10>(a) n = BatchNormalization(x, h, h, a, b) y = Mul(n, root)"),
            "BatchNormalization Mul");
}

TEST(PaddingPass, MergesZerosWhereTheyCountAlike) {
  const std::string padded = "p = Pad(x, around) y = ";
  EXPECT_EQ(on_image(padded + "Conv<pads = [1, 0, 0, 2]>(p, w)"), "Conv");
  EXPECT_EQ(on_image(padded + "AveragePool<kernel_shape = [2, 2]>(p)"), "AveragePool");
  EXPECT_EQ(on_image(padded + "AveragePool<kernel_shape = [3, 3], pads = [1, 1, 1, 1]>(p)"),
            "Pad AveragePool");
  EXPECT_EQ(on_image(padded + "AveragePool<kernel_shape = [1, 2]>(p)"), "Pad AveragePool");
  EXPECT_EQ(on_image(padded + "MaxPool<kernel_shape = [2, 2]>(p)"), "Pad MaxPool");
  EXPECT_EQ(on_image(padded + "Conv<auto_pad = \"SAME_UPPER\">(p, w)"), "Pad Conv");
  EXPECT_EQ(on_image("r = Relu(x) p = Pad(r, around) y = MaxPool<kernel_shape = [2, 2]>(p)"), "Relu MaxPool");
  EXPECT_EQ(on_image("p = Pad(x, around, one) y = Conv(p, w)"), "Pad Conv");
  EXPECT_EQ(on_image("p = Pad(x, crop) y = Conv(p, w)"), "Pad Conv");
  EXPECT_EQ(on_image("p = Pad<mode = \"edge\">(x, around) y = Conv(p, w)"), "Pad Conv");
  EXPECT_EQ(after("1,2,2,2", "1,2,3,3", "p = Pad<pads = [0, 0, 1, 0, 0, 0, 0, 1]>(x) y = Conv(p, w)", 9),
            "Conv");
}

TEST(ConstantChainsPass, GathersUnlessRoundingMatters) {
  EXPECT_EQ(on_matrix("s = Add(x, a) t = Sub(s, half) y = Add(b, t)"), "Add");
  EXPECT_EQ(on_matrix("s = Mul(x, a) y = Div(s, three)"), "Mul");
  EXPECT_EQ(on_matrix("s = Add(x, a) y = Add(s, column)"), "Add Add");
  EXPECT_EQ(on_matrix("s = Add(x, huge) y = Sub(s, huge)"), "Add Sub");
  EXPECT_EQ(on_matrix("s = Mul(x, two) t = Div(s, three) y = Floor(t)"), "Mul Div Floor");
  EXPECT_EQ(on_matrix("s = Mul(x, minus) t = Mul(s, minus) y = Floor(t)"), "Floor");
}

TEST(FormulasPass, FormsActivationsThatTheOpsetHas) {
  const std::string gelu = "d = Div(x, root) e = Erf(d) s = Add(e, one) p = Mul(x, s) y = Mul(p, half)";
  EXPECT_EQ(on_matrix(gelu, 20), "Gelu");
  EXPECT_EQ(on_matrix(gelu, 19), "Div Erf Add Mul Mul");
  const std::string swish = "s = Add(x, three) c = Clip(s, zero, six) p = Mul(x, c) y = Div(p, six)";
  EXPECT_EQ(on_matrix(swish, 14), "HardSwish");
  EXPECT_EQ(on_matrix(swish, 11), "HardSigmoid Mul");
}

TEST(ScalesPass, LeavesTheLastFactorOfAnActivation) {
  const std::string gelu = "d = Div(x, root) e = Erf(d) s = Add(e, one) p = Mul(x, s) g = Mul(p, half)";
  EXPECT_EQ(on_matrix(gelu + " y = MatMul(g, m)", 19), "Div Erf Add Mul Mul MatMul");
  EXPECT_EQ(on_matrix(gelu + " y = MatMul(g, m)", 20), "Gelu MatMul");
  const std::string swish = "s = Add(x, three) c = Clip(s, zero, six) p = Mul(x, c) g = Div(p, six)";
  EXPECT_EQ(on_matrix(swish + " y = MatMul(g, m)", 14), "HardSwish MatMul");
}

TEST(FormulasPass, FormsNormalizationsOfTheLastAxes) {
  const auto layer_norm = [](int axis) {
    return fmt::format(
        "u = ReduceMean<axes = [{0}]>(x) d = Sub(x, u) q = Pow(d, two) "
        "v = ReduceMean<axes = [{0}]>(q) e = Add(v, epsilon) r = Sqrt(e) n = Div(d, r) "
        "s = Mul(n, a) y = Add(s, half)",
        axis);
  };
  EXPECT_EQ(on_matrix(layer_norm(-1)), "LayerNormalization");
  EXPECT_EQ(on_matrix(layer_norm(0)), "ReduceMean Sub Pow ReduceMean Add Sqrt Div Mul Add");
  EXPECT_EQ(on_matrix(layer_norm(1), 16), "ReduceMean Sub Pow ReduceMean Add Sqrt Div Mul Add");
  const std::string rms =
      "q = Mul(x, x) v = ReduceMean(q, last) e = Add(v, epsilon) r = Sqrt(e) "
      "n = Div(x, r) s = Mul(n, a) y = Add(s, b)";
  EXPECT_EQ(on_matrix(rms, 23), "RMSNormalization Add");
  EXPECT_EQ(on_matrix(rms, 22), "Mul ReduceMean Add Sqrt Div Mul Add");
}

}  // namespace
}  // namespace nnferry
