#include "verify/verification.h"

#include <gtest/gtest.h>

#include <string>

#include "ir/clone.h"
#include "support/rewrites.h"
#include "support/text_model.h"
#include "support/verdicts.h"

namespace nnferry {
namespace {

// The faulty step that real converters have: the node stays as it is, under another opset.
Model relabelled(const Model& model, int opset) {
  Model moved = clone(model);
  set_opset(moved.opsets, "", opset);
  resolve_operators(moved);
  return moved;
}

std::string refusal(Model original, Model result) { return fault_of_rewrite(original, result); }

TEST(PlantedStep, KeepingANodeWhoseMeaningChanges) {
  const struct {
    const char* nodes;
    int from;
    int to;
  } steps[] = {
      {"s = Softmax<axis=1>(x)", 13, 11}, {"s = LogSoftmax(x)", 11, 13}, {"s = Hardmax<axis=1>(x)", 12, 13}};
  for (const auto& [nodes, from, to] : steps) {
    Model model =
        model_from(fmt::format("g (float[N,3,4] x) => (float[N,3,4] y) {{ {} y = Neg(s) }}", nodes), from);
    Model moved = relabelled(model, to);
    EXPECT_NE(refusal(std::move(model), std::move(moved)).find("'s' differs"), std::string::npos) << nodes;
  }
}

TEST(PlantedStep, NegativeIndicesThatAreNotCountedFromTheBack) {
  const char* head = "g (float[5] x, int64[K] i) => (float[K] y) ";
  Model model = model_from(fmt::format("{} {{ y = Gather(x, i) }}", head), 13);
  Model moved = model_from(fmt::format("{} {{ j = Abs(i) y = Gather(x, j) }}", head), 9);
  EXPECT_NE(refusal(std::move(model), std::move(moved)).find("node of 'y'"), std::string::npos);
}

TEST(PlantedStep, ResizeThatTakesTheNewDefaults) {
  Model model = model_from(
      "g (float[1,1,4,4] x) => (float[1,1,8,8] y) <float[4] s = {1,1,2,2}, float[0] r = {}> "
      "{ y = Resize<mode=\"linear\">(x, s) }",
      10);
  Model moved = relabelled(model, 11);
  Node& resize = *moved.graph->output(0)->producer();
  resize.set_inputs({resize.input(0), &value_named(moved, "r"), resize.input(1)});
  EXPECT_NE(refusal(clone(model), clone(moved)).find("'y' differs"), std::string::npos);
  resize.set_attribute({"coordinate_transformation_mode", std::string("asymmetric")});
  EXPECT_EQ(refusal(std::move(model), std::move(moved)), "");
}

TEST(PlantedStep, AnInvalidResultFails) {
  Model model = model_from("g (float[2,3] x) => (float[2,1] y) { y = ReduceMean<axes=[1]>(x) }", 17);
  Model moved = relabelled(model, 18);
  EXPECT_NE(refusal(std::move(model), std::move(moved)).find("not be valid"), std::string::npos);
}

constexpr Pair kFaults[] = {
    {"dropped attribute", "(float[8,8] x) => (float[8,8] y)", "y = LeakyRelu<alpha=0.02>(x)",
     "y = LeakyRelu(x)", "'y'"},
    {"dropped epsilon", "(float[4,8] x) => (float[4,8] y) <float[8] s = {1,1,1,1,1,1,1,1}>",
     "y = LayerNormalization<epsilon=1e-12>(x, s)", "y = LayerNormalization(x, s)", "'y'"},
    {"behind a saturated Softmax",
     "(float[2,3] x) => (float[2,3] y) <float[3] b = {900,0,0}, float[3] c = {900,0,7}>",
     "z = Add(x, b) y = Softmax(z)", "z = Add(x, c) y = Softmax(z)", "'z'"},
    {"only at batch 2", "(float[N,3] x) => (float[?,?] y)", "y = ReduceMax<axes=[1]>(x)", "y = ReduceMax(x)",
     "'y'"},
    {"only at unequal sizes", "(float[1,H,W] x) => (int64[1] y)", "y = Shape<start=1,end=2>(x)",
     "y = Shape<start=2>(x)", "'y'"},
    {"only at a tie", "(float[9,9] x) => (int64[1,9] y)", "y = ArgMax<select_last_index=1>(x)",
     "y = ArgMax(x)", "'y'"},
    {"rounding halves up", "(float[64] x) => (float[64] y) <float h = {0.5}>", "y = Round(x)",
     "t = Add(x, h) y = Floor(t)", "'y'"},
    {"only at a high index",
     "(int64[16] i) => (float[16] y) <float[4] a = {1,2,3,4}, float[4] b = {1,2,3,5}>", "y = Gather(a, i)",
     "y = Gather(b, i)", "'y'"},
    {"in one branch", "(bool c, float[4] x) => (float[4] y)",
     "y = If<then_branch = t () => (float[4] a) { a = Abs(x) }, else_branch = e () => (float[4] b) { b = "
     "Elu<alpha=2.0>(x) }>(c)",
     "y = If<then_branch = t () => (float[4] a) { a = Abs(x) }, else_branch = e () => (float[4] b) { b = "
     "Elu(x) }>(c)",
     "'b'"},
    {"in a branch never taken", "(float v, float[16] x) => (float[16] y)",
     "c = IsInf(v) y = If<then_branch = t () => (float[16] a) { a = Abs(x) }, else_branch = e () => "
     "(float[16] b) { b = Neg(x) }>(c)",
     "c = IsInf(v) y = If<then_branch = t () => (float[16] a) { a = Relu(x) }, else_branch = e () => "
     "(float[16] b) { b = Neg(x) }>(c)",
     "'a'"},
    {"the second fails", "(float[N,2] x) => (float[?] y) <int64[1] all = {-1}, int64[1] two = {2}>",
     "y = Reshape(x, all)", "y = Reshape(x, two)", "fails where the other model runs"},
};

TEST(Verification, CatchesFaults) {
  for (const Pair& pair : kFaults) {
    expect_verdict(pair, Relation::kRewritten, Verdict::kFailed);
    expect_verdict(pair, Relation::kUnrelated, Verdict::kFailed);
  }
}

// Dividing by a number and multiplying by it again changes the last digit of some values.
TEST(Verification, ADifferenceIsRoundingOnlyIfLastDigitsMoveTheOutputToo) {
  const char* head = "(float[999] x) => (float[999] y) <float k = {0.11}, float big = {1e7}>";
  const struct {
    Pair pair;
    Verdict verdict;
  } cases[] = {
      {{"ahead of Floor", head, "t = Mul(x, k) y = Floor(t)", "r = Reciprocal(k) t = Div(x, r) y = Floor(t)"},
       Verdict::kPassed},
      {{"the original is exact", head, "t = Identity(x) d = Sub(t, x) y = Mul(d, big)",
        "u = Div(x, k) t = Mul(u, k) d = Sub(t, x) y = Mul(d, big)", "'y'"},
       Verdict::kFailed},
      {{"the original is all rounding", head, "u = Mul(x, k) t = Div(u, k) d = Sub(t, x) y = Mul(d, big)",
        "v = Div(x, k) t = Mul(v, k) d = Sub(t, x) y = Mul(d, big)", "nothing to compare"},
       Verdict::kNotVerified},
  };
  const Feeds inputs = {{"x", ramp(999, 0.37F)}};
  for (const auto& [pair, verdict] : cases) {
    expect_verdict(pair, Relation::kRewritten, verdict, inputs);
    expect_verdict(pair, Relation::kUnrelated, verdict, inputs);
  }
}

TEST(Verification, AQuantizedValueMayBeOffByOneOnlyAtATie) {
  const char* head =
      "(float[200] x) => (uint8[200] y) <float s = {0.11}, float r = {9.090909}, float off = {9.1}>";
  std::vector<float> ties;
  for (int code = 0; code < 200; ++code) ties.push_back((static_cast<float>(code) + 0.5F) * 0.11F);
  const Feeds inputs = {{"x", Tensor::vector(ties)}};
  const char* quantize = "y = QuantizeLinear(x, s)";
  const Pair reciprocal = {"reciprocal", head, quantize, "t = Mul(x, r) u = Round(t) y = Cast<to=2>(u)"};
  const Verification report =
      verify(model_with(reciprocal, quantize), model_with(reciprocal, reciprocal.second),
             {.samples = GivenSamples::of(inputs)});
  EXPECT_EQ(report.verdict(), Verdict::kPassed);
  EXPECT_EQ(report.outputs.at(0).worst.value().largest_error, 1);

  for (float& value : ties) value -= 0.01F;
  expect_verdict({"wrong scale", head, quantize, "t = Mul(x, off) u = Round(t) y = Cast<to=2>(u)"},
                 Relation::kRewritten, Verdict::kFailed, Feeds{{"x", Tensor::vector(ties)}});
}

TEST(Verification, AnOverflowOnMadeUpInputsIsNoDifference) {
  expect_verdict({"overflow", "(float[999] x) => (float[999] y) <float k = {9}>", "t = Mul(x, k) y = Sinh(t)",
                  "t = Mul(x, k) c = Cosh(t) h = Tanh(t) p = Mul(c, h) z = Sub(p, p) y = Add(p, z)"},
                 Relation::kRewritten, Verdict::kPassed);
}

TEST(Verification, FloatsAreComparedAtTheCoarserPrecision) {
  const Model single = model_from("g (float[99] x) => (float[99] y) { t = Tanh(x) y = Exp(t) }");
  const auto verdict_with = [&](std::string_view op) {
    const Model half =
        model_from(fmt::format("g (float16[99] x) => (float16[99] y) {{ t = {}(x) y = Exp(t) }}", op));
    return verify(single, half, {Relation::kUnrelated}).verdict();
  };
  EXPECT_EQ(verdict_with("Tanh"), Verdict::kPassed);
  EXPECT_EQ(verdict_with("Erf"), Verdict::kFailed);
}

TEST(Verification, UnrelatedModelsMayShareANameByChance) {
  const Pair pair = {"swapped", "(float[9] x) => (float[9] y)", "t = Neg(x) u = Tanh(t) y = Sin(u)",
                     "u = Tanh(x) t = Sin(u) y = Neg(t)"};
  expect_verdict(pair, Relation::kUnrelated, Verdict::kPassed);
  expect_verdict(pair, Relation::kRewritten, Verdict::kFailed);
}

TEST(Verification, SaysWhatItCouldNotVerify) {
  const char* endless =
      "y = Loop<body = b (int64 i, bool c, float[9] a) => (bool d, float[9] a) { d = Identity(c) }>(\"\", "
      "\"\", x)";
  const char* head = "(float[9] x) => (float[9] y) <int64[2] huge = {1000000,1000000}>";
  const char* nan = "d = Sub(x, x) y = Div(d, d)";
  const char* large = "h = ConstantOfShape(huge) s = ReduceSum<keepdims=0>(h) y = Add(x, s)";
  const Pair pairs[] = {
      {"unknown", head, "y = local.Thing(x)", "y = local.Thing(x)", "Thing"},
      {"random", head, "y = RandomNormalLike(x)", "r = RandomNormalLike(x) y = Neg(r)", "is random"},
      {"the same random node", head, "r = RandomNormalLike(x) y = Add(x, r)",
       "r = RandomNormalLike(x) y = Sum(r, x)", "is random"},
      {"NaN", head, nan, nan, "all NaN"},
      {"large", head, large, large, "--max-memory"},
      {"endless", head, endless, endless, "budget"},
  };
  for (const Pair& pair : pairs) expect_verdict(pair, Relation::kRewritten, Verdict::kNotVerified);
}

TEST(Verification, LooksBehindAnUnknownOperatorOfDeclaredShape) {
  expect_verdict({"behind", "(float[N,9] x) => (float[N,9] y) <float[N,9] t>",
                  "t = local.Thing(x) y = Abs(t)", "t = local.Thing(x) y = Relu(t)", "'y'"},
                 Relation::kRewritten, Verdict::kFailed);
}

TEST(Verification, ABodyThatNeverRanIsNotVerified) {
  const char* loop =
      "c = IsInf(v) y = Loop<body = b (int64 i, bool go, float a) => (bool d, float e) { d = Not(go) e = "
      "Neg(a) }>(\"\", c, v)";
  expect_verdict({"loop", "(float v) => (float y)", loop, loop, "body was never taken"}, Relation::kRewritten,
                 Verdict::kNotVerified);
}

TEST(Verification, MakesUpInputsOfEveryKind) {
  const Pair pairs[] = {
      {"positive", "(float[9] x) => (float[9] y)", "y = Log(x)"},
      {"sequence", "(seq(float[N,2]) x) => (float[?,2] y)", "y = ConcatFromSequence<axis=0>(x)"},
      {"optional", "(optional(float[2]) x) => (bool y)", "y = OptionalHasElement(x)"},
      {"string", "(string[4] x) => (float[4] y)", "y = Cast<to=1>(x)"},
      {"shape", "(float[2,3,5] x, int64[2] s) => (float[?,?] y)", "y = Reshape(x, s)"},
      {"axes", "(float[2,1,5] x, int64[1] a) => (float[?,?] y)", "y = Squeeze(x, a)"},
      {"sum of sizes", "(float[B,P] a, float[B,S] b, float[B,T] c) => (float[B,T] y)",
       "j = Concat<axis=1>(a, b) y = Add(j, c)"},
  };
  for (Pair pair : pairs) {
    pair.second = pair.first;
    expect_verdict(pair, Relation::kRewritten, Verdict::kPassed);
  }
}

}  // namespace
}  // namespace nnferry
