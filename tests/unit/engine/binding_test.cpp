#include <fmt/format.h>

#include <cmath>
#include <numeric>
#include <thread>

#include "formats/onnx_text/onnx_text.h"
#include "interp/interpreter.h"
#include "support/agreement.h"

namespace nnferry {
namespace {

TEST(Binding, ShapeArithmeticTakesNoStep) {
  const auto model = seeded_model(R"(
      (float[N,L,4] x, float[4,6] w, float[6] wb) => (float y, int64 target)
      <int64[1] zero = {0}, int64[1] two = {2}, int64[2] heads = {2,3}> {
        a = MatMul(x, w)
        sizes = Shape(a)
        b = Add(a, wb)
        outer = Slice(sizes, zero, two)
        target = Concat<axis=0>(outer, heads)
        c = Relu(b)
        count = Size(b)
        y = Reshape(c, target)
      })");
  const Session session(model);
  for (const Ints& shape : {Ints{1, 5, 4}, Ints{5, 1, 4}, Ints{3, 2, 4}, Ints{1, 5, 4}}) {
    const Feeds feeds = {{"x", seeded(shape)}};
    EXPECT_EQ(steps_of(session, feeds), "MatMul+Add+Relu");
    EXPECT_TRUE(agrees(session, *model, feeds));
  }
  EXPECT_TRUE(agrees(session, *model, {{"x", seeded({0, 5, 4})}}));
}

// The second stage has inputs of the same shapes in both runs.
TEST(Binding, AStageDependsOnTheSizesThatEarlierOnesFound) {
  const auto model = seeded_model(R"(
      (float[N,M] x, float[6] x2) => (float y) {
        sizes = Shape(x)
        list = SequenceConstruct(x2)
        first = Constant<value_int=0>()
        a = SequenceAt(list, first)
        y = Reshape(a, sizes)
      })");
  const Session session(model);
  for (const Ints& shape : {Ints{2, 3}, Ints{3, 2}, Ints{2, 3}}) {
    EXPECT_TRUE(agrees(session, *model, {{"x", seeded(shape)}, {"x2", seeded({6})}}));
  }
}

TEST(Binding, LargeResultsOfShapesAreComputedInEachRun) {
  const auto model = seeded_model(R"(
      (float[N,M] x) => (float y) {
        sizes = Shape(x)
        ones = ConstantOfShape<value = float[1] {1}>(sizes)
        y = Add(x, ones)
      })");
  const Session session(model);
  for (const int64_t size : {3, 100, 300})
    EXPECT_TRUE(agrees(session, *model, {{"x", seeded({size, size})}}));
}

TEST(Binding, AReferenceNodeLeavesOtherValuesInTheirLayout) {
  EXPECT_TRUE(runs_as("> Conv [Det] Conv+Add <", R"(
      (float[1,3,4,4] x, float[3,3,1,1] w, float[2,2] x2) => (float y, float z) {
        a = Conv(x, w)
        z = Det(x2)
        b = Conv(a, w)
        y = Add(a, b)
      })"));
}

TEST(Binding, AnOperandMayAlsoStandWhereAConstantIsNeeded) {
  EXPECT_TRUE(runs_as("ScatterND", "(int64[3,1] x, int64[2,1] i) => (y) { y = ScatterND(x, i, i) }"));
  EXPECT_TRUE(runs_as("[QLinearSigmoid]", R"(
      (uint8 x) => (y) <float s = {0.1}> { y = com.microsoft.QLinearSigmoid(x, s, x, s, x) })"));
}

TEST(Binding, AChainOfFormulasMayBeLongerThanTheStackIsDeep) {
  constexpr int kLength = 20'000;
  std::string nodes;
  for (int i = 0; i < kLength; ++i) nodes += fmt::format("a{} = Sum(a{}, z,z,z,z,z,z,z,z,z,z,z)\n", i + 1, i);
  const Session session(seeded_model(fmt::format("(float a0, float z) => (a{}) {{ {} }}", kLength, nodes)));
  const Tensor one = Tensor::scalar(1.0F);
  EXPECT_EQ(session.run({{"a0", one}, {"z", one}}).at(0).tensor().item<float>(), 1 + 11 * kLength);
}

TEST(Bodies, RunOnFastKernelsWithOuterWeights) {
  const auto model = seeded_model(R"(
      (float[2,3] x, float[3,3] w, int64 trips, bool first) => (float y, float all) {
        shift = Relu(x)
        y, all = Loop(trips, , x) <body = step (int64 i, bool go, float h) => (bool go, float next, float next) {
          a = MatMul(h, w)
          next = If(first) <then_branch = yes () => (float b) { b = Add(a, shift) },
                            else_branch = no () => (float a) {}>
        }>
      })");
  const Session session(model);
  for (const int64_t trips : {3, 1, 4}) {
    const bool first = trips > 1;
    const Feeds feeds = {{"x", seeded({2, 3})},
                         {"trips", Tensor::scalar(trips)},
                         {"first", Tensor::scalar<int64_t>(first).cast(DType::kBool)}};
    EXPECT_EQ(steps_of(session, feeds), first ? "Relu Loop MatMul If Add" : "Relu Loop MatMul If");
    EXPECT_TRUE(agrees(session, *model, feeds));
  }
}

TEST(Bodies, AlternateBetweenTheBranchesOfAnIf) {
  const auto model = seeded_model(R"(
      (float[2,3] x) => (float y) <int64 trips = {6}, bool yes = {1}> {
        y, last = Loop(trips, , x, yes) <body = step (int64 i, bool go, float h, bool odd) => (bool go, float next, bool even) {
          even = Not(odd)
          next = If(odd) <then_branch = a () => (float t) { t = Add(h, x) },
                          else_branch = b () => (float u) { u = Mul(h, x) }>
        }>
      })");
  EXPECT_TRUE(agrees(Session(model), *model, seeded_feeds(*model)));
}

TEST(Binding, TellsApartNodesThatDifferInAnAttributeOrAConstant) {
  const auto model = seeded_model(R"(
      (float[2,3,4] x) => (float a, float b, float c, float d, float e, float f)
      <int64[2] wide = {2,12}, int64[2] tall = {12,2}> {
        a = Flatten<axis=1>(x)
        b = Flatten<axis=2>(x)
        c = Flatten<axis=1>(x)
        d = Reshape(x, wide)
        e = Reshape(x, tall)
        f = Reshape(x, wide)
      })");
  EXPECT_TRUE(agrees(Session(model), *model, seeded_feeds(*model)));
}

TEST(Bodies, MayChangeTheirShapesInEachIterationOnSeveralThreads) {
  const auto model = seeded_model(R"(
      (float[1,3] x) => (float y) <int64 trips = {40}> {
        y = Loop(trips, , x) <body = step (int64 i, bool go, float h) => (bool go, float next) {
          next = Concat<axis=0>(h, x)
        }>
      })");
  const Session session(model);
  std::vector<std::jthread> callers;
  for (int caller = 0; caller < 3; ++caller) {
    callers.emplace_back([&, feeds = seeded_feeds(*model)] {
      for (int run = 0; run < 2; ++run) EXPECT_TRUE(agrees(session, *model, feeds));
    });
  }
}

double result_for(const std::string& nodes, double x) {
  const Session session(seeded_model("(float16 x) => (float16 y) <float16 one = {15360}> {" + nodes + "}"));
  const Tensor y = session.run({{"x", Tensor::scalar(x).cast(DType::kFloat16)}}).at(0).tensor();
  EXPECT_EQ(y.dtype(), DType::kFloat16);
  return y.item<double>();
}

// Float16 has no 2049.
TEST(Float16, IsRoundedOnlyAtCastsAndOutputs) {
  EXPECT_EQ(result_for("a = Add(x, one) b = Identity(a) y = Sub(b, x)", 2048), 1);
  EXPECT_EQ(result_for("a = Add(x, one) b = Cast<to=10>(a) y = Sub(b, x)", 2048), 0);
  EXPECT_EQ(result_for("y = Add(x, one)", 2048), 2048);
}

TEST(Float16, ReachesFastKernels) {
  const auto model =
      seeded_model("(float16[2,2] x) => (float16 y) <float16[2,1] m = {15360, 15360}> { y = MatMul(x, m) }");
  const std::vector<StepProfile> profile = Session(model).profile(seeded_feeds(*model)).steps;
  ASSERT_EQ(profile.size(), 3);
  for (const StepProfile& step : profile) EXPECT_FALSE(step.reference) << step.op;
}

void expect_cast_as_the_reference(const Tensor& x, DType to) {
  const Session session(seeded_model("(" + std::string(name_of(x.dtype())) + "[N] x) => (" +
                                     std::string(name_of(to)) +
                                     " y) { y = Cast<to=" + std::to_string(static_cast<int>(to)) + ">(x) }"));
  EXPECT_EQ(steps_of(session, {{"x", x}}), "Cast");
  const auto actual = session.run({{"x", x}}).at(0).tensor().as<double>();
  const auto expected = x.cast(to).as<double>();
  for (size_t i = 0; i < expected.size(); ++i) {
    const bool same = actual[i] == expected[i] && std::signbit(actual[i]) == std::signbit(expected[i]);
    ASSERT_TRUE(std::isnan(expected[i]) ? std::isnan(actual[i]) : same) << i << ": " << actual[i];
  }
}

TEST(Float16, ConvertsEveryValueAndBothSidesOfEveryTie) {
  std::vector<uint16_t> bits(1 << 16);
  std::iota(bits.begin(), bits.end(), 0);
  const Tensor halves = Tensor::from_bytes(DType::kFloat16, {1 << 16}, Bytes::adopt(bits));
  expect_cast_as_the_reference(halves, DType::kFloat);

  const Elements<float> values = halves.as<float>();
  std::vector<float> floats = {65519.996F, 65520, -65520, 65536, 1e30F, 1e-40F};
  for (size_t i = 1; i < values.size(); ++i) {
    const float tie = (values[i - 1] + values[i]) / 2;
    floats.insert(floats.end(), {values[i], tie, std::nextafter(tie, 0.0F), std::nextafter(tie, 2 * tie)});
  }
  expect_cast_as_the_reference(Tensor::vector(floats), DType::kFloat16);
}

TEST(Preparation, DecomposesWhatHasNoLowering) {
  const auto model = std::make_shared<const Model>(parse_onnx_text(R"(
      <ir_version: 8, opset_import: ["": 11, "com.microsoft": 1]>
      g (float[N,3] x, float[3] bias) => (float y) { y = com.microsoft.BiasGelu(x, bias) })"));
  const Session session(model);
  const Feeds feeds = {{"x", seeded({2, 3})}, {"bias", seeded({3})}};
  EXPECT_EQ(steps_of(session, feeds).find("[BiasGelu]"), std::string::npos);
  EXPECT_TRUE(agrees(session, *model, feeds));
}

TEST(Preparation, TakesBranchesThatRanksDecideAndDropsIdleCasts) {
  const auto model = seeded_model(R"(
      (float[N,3] x, float[4,3] w) => (float y) <int64 two = {2}> {
        sizes = Shape(x)
        rank = Size(sizes)
        is_matrix = Equal(rank, two)
        m = If(is_matrix) <then_branch = yes () => (float t) { t = Transpose(w) },
                           else_branch = no () => (float u) { u = Identity(w) }>
        a = MatMul(x, m)
        b = CastLike(a, x)
        y = Relu(b)
      })");
  const Session session(model);
  const Feeds feeds = {{"x", seeded({2, 3})}};
  EXPECT_EQ(steps_of(session, feeds), "MatMul+Relu");
  EXPECT_TRUE(agrees(session, *model, feeds));
}

TEST(Preparation, LeavesErrorsInTheModelsOwnTerms) {
  const auto model = seeded_model(R"(
      (float[N] x, float[M] x2) => (float y) { y = local.Both(x, x2) }
      <domain: "local", opset_import: ["": 17]>
      Both (p, q) => (r) { r = Add(p, q) })");
  const Feeds feeds = {{"x", seeded({2})}, {"x2", seeded({3})}};
  const auto failure_of = [&](const auto& executor) -> std::string {
    try {
      executor.run(feeds);
    } catch (const Error& error) {
      return error.what();
    }
    return "";
  };
  EXPECT_NE(failure_of(Session(model)), "");
  EXPECT_EQ(failure_of(Session(model)), failure_of(Interpreter(*model)));
}

}  // namespace
}  // namespace nnferry
