#include <fmt/core.h>

#include "engine/lowering/lowering.h"
#include "support/agreement.h"

namespace nnferry {
namespace {

TEST(Fusion, AResidualBlockIsOneStepPerConvolution) {
  EXPECT_TRUE(runs_as("> Conv+BatchNormalization+Relu Conv+BatchNormalization+Add+Relu <", R"(
      (float[2,5,7,6] x, float[5,5,3,3] w, float[5] wb, float[5] ws, float[5] wm, float[5] v) => (float y) {
        a = Conv<pads=[1,1,1,1]>(x, w, wb)
        b = BatchNormalization(a, ws, wb, wm, v)
        c = Relu(b)
        d = Conv<auto_pad="SAME_UPPER">(c, w)
        e = BatchNormalization<epsilon=0.1>(d, wb, ws, wm, v)
        f = Add(x, e)
        y = Relu(f)
      })"));
}

TEST(Fusion, TheLaterBranchTakesTheSum) {
  EXPECT_TRUE(runs_as("> Conv+Relu Conv+Sum <", R"(
      (float[1,3,4,4] x, float[4,3,1,1] w1, float[4,3,1,1] w2) => (float y) {
        a = Conv(x, w1)
        b = Conv(x, w2)
        c = Relu(a)
        y = Sum(b, c)
      })"));
}

TEST(Fusion, FoldsArithmeticWithComputedConstants) {
  EXPECT_TRUE(runs_as("> Conv+Mul+Sub+Sub+Add+PRelu <", R"(
      (float[1,3,4,4] x, float[4,3,2,2] w, float[4] ws, float[1,4,1,1] wb) => (float y) {
        axes = Constant<value_ints=[1,2]>()
        s = Unsqueeze(ws, axes)
        half = Constant<value_float=0.5>()
        a = Conv(x, w)
        b = Mul(s, a)
        c = Sub(b, wb)
        d = Sub(half, c)
        e = Add(d, half)
        y = PRelu(e, s)
      })"));
}

TEST(Fusion, BatchNormalizationAloneTakesItsActivation) {
  EXPECT_TRUE(runs_as("> BatchNormalization+LeakyRelu Conv+Clip <", R"(
      (float[1,3,4,4] x, float[4,3,3,3] w, float[3] ws, float[3] wb, float[3] wm, float[3] v) => (float y)
      <float low = {-0.2}, float high = {0.3}> {
        a = BatchNormalization(x, ws, wb, wm, v)
        b = LeakyRelu<alpha=0.2>(a)
        c = Conv<pads=[1,1,1,1]>(b, w)
        y = Clip(c, low, high)
      })"));
}

TEST(Fusion, FoldsIntoMatrixProducts) {
  EXPECT_TRUE(runs_as("Gemm+BatchNormalization+PRelu MatMul+Add+Relu", R"(
      (float[3,7] x, float[5,7] w1, float[5,2] w2, float[5] wb, float[5] v, float[2] wc) => (float y) {
        a = Gemm<transB=1, alpha=0.5, beta=2.0>(x, w1, wb)
        b = BatchNormalization(a, v, wb, wb, v)
        c = PRelu(b, wb)
        d = MatMul(c, w2)
        e = Add(wc, d)
        y = Relu(e)
      })"));
}

TEST(NoFusion, OfAGraphOutput) {
  EXPECT_TRUE(runs_as("> Conv Mul Relu < < <", R"(
      (float[1,3,4,4] x, float[4,3,1,1] w, float[4,1,1] ws) => (float a, float b, float y) {
        a = Conv(x, w)
        b = Mul(a, ws)
        y = Relu(b)
      })"));
}

TEST(NoFusion, OfTermsThatRound) {
  for (const char* layer : {"Conv(x, w)", "MatMul(x, wm)", "BatchNormalization(x, v, v, v, v)", "Relu(x)"}) {
    const auto model = seeded_model(fmt::format(R"(
        (float[1,1,1,2] x) => (float y)
        <float[1,1,1,1] w = {{1}}, float[2,2] wm = {{1,0,0,1}}, float[1] v = {{1}}, float huge = {{12582912}}> {{
          a = {}
          b = Add(a, huge)
          y = Sub(b, huge)
        }})",
                                                layer));
    EXPECT_TRUE(agrees(Session(model), *model, seeded_feeds(*model))) << layer;
  }
}

TEST(NoFusion, OfAValueWithAnotherUse) {
  EXPECT_TRUE(runs_as("MatMul Relu+Add Add", R"(
      (float[2,3] x, float[3,4] w) => (float y) {
        a = MatMul(x, w)
        b = Relu(a)
        c = Add(a, b)
        y = Add(c, c)
      })"));
}

TEST(NoFusion, OfAResultThatItsOwnOperatorReads) {
  EXPECT_TRUE(runs_as("SkipLayerNormalization SkipLayerNormalization Relu", R"(
      (float[2,3,5] x, float[5] w) => (float y, float z) {
        y, mean, deviation, sum = com.microsoft.SkipLayerNormalization(x, x, w, w)
        z = Relu(sum)
      })"));
}

TEST(NoFusion, ThroughAnAliasOfAValueWithAnotherUse) {
  EXPECT_TRUE(runs_as("MatMul Relu", R"(
      (float[2,3] x, float[3,4] w) => (float a, float y) {
        a = MatMul(x, w)
        b = Identity(a)
        y = Relu(b)
      })"));
}

TEST(NoFusion, OfACapturedValue) {
  const auto model = seeded_model(R"(
      (float[2] x, bool flag) => (float y) {
        used_inside_too = Relu(x)
        returned_inside = Relu(used_inside_too)
        not_captured = Relu(returned_inside)
        only_inside = Relu(not_captured)
        y = If(flag) <then_branch = t () => (float p) { p = Add(used_inside_too, only_inside) },
                      else_branch = e () => (float returned_inside) {}>
      })");
  for (const Node& node : model->graph->nodes()) {
    const Value& value = *node.output();
    EXPECT_EQ(engine::sole_data_user(value) != nullptr, value.name() == "not_captured") << value.name();
  }
}

TEST(NoFusion, AgainstTheOrderOfTheEpilogue) {
  EXPECT_TRUE(runs_as("MatMul+Relu Add+Mul+Relu+LeakyRelu", R"(
      (float[2,4] x, float[4,4] w, float[4] ws) => (float y) {
        a = MatMul(x, w)
        b = Relu(a)
        c = Add(b, x)
        d = Mul(c, ws)
        e = Relu(d)
        y = LeakyRelu(e)
      })"));
}

TEST(NoFusion, OfAConstantAlongAnotherAxisOfTheSameSize) {
  EXPECT_TRUE(runs_as("> Conv Mul+Add <", R"(
      (float[1,4,4,4] x, float[4,4,1,1] w, float[4] wx, float[4,1] wy) => (float y) {
        a = Conv(x, w)
        b = Mul(a, wx)
        y = Add(b, wy)
      })"));
  EXPECT_TRUE(runs_as("MatMul > BatchNormalization <", R"(
      (float[2,4,4] x, float[4,4] w, float[4] v) => (float y) {
        a = MatMul(x, w)
        y = BatchNormalization(a, v, v, v, v)
      })"));
}

TEST(NoFusion, WhereBroadcastingChangesTheShape) {
  EXPECT_TRUE(runs_as("MatMul Mul+Add", R"(
      (float[2,3] x, float[3,4] w, float[1,1,4] ws, float[4] x2) => (float y) {
        a = MatMul(x, w)
        b = Mul(a, ws)
        y = Add(b, x2)
      })"));
}

TEST(NoFusion, OfAnInfiniteFactor) {
  EXPECT_TRUE(runs_as("MatMul Mul", R"(
      (float[2,3] x, float[3,4] w) => (float y) <float huge = {inf}> {
        a = MatMul(x, w)
        y = Mul(a, huge)
      })"));
}

TEST(NoFusion, OfBatchNormalizationInTraining) {
  EXPECT_TRUE(runs_as("Gemm [BatchNormalization]", R"(
      (float[5,3] x, float[3,4] w, float[4] v) => (float y) {
        a = Gemm(x, w)
        y, mean, variance = BatchNormalization<training_mode=1>(a, v, v, v, v)
      })"));
}

}  // namespace
}  // namespace nnferry
