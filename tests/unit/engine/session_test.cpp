#include <atomic>
#include <cmath>
#include <thread>

#include "base/error.h"
#include "interp/interpreter.h"
#include "support/agreement.h"

namespace nnferry {
namespace {

// Has every kind of step, with sizes at which each is shared among threads.
std::shared_ptr<const Model> network() {
  return seeded_model(R"(
      (float[N,3,H,W] x, float[24,3,3,3] w1, float[24,1,3,3] w2, float[136,24,3,3] w3, float[136,9] w4,
       float[48] v) => (float y, float d) {
        a = Conv<pads=[1,1,1,1]>(x, w1)
        b = Conv<pads=[1,1,1,1], group=24>(a, w2)
        c = Concat<axis=1>(a, b)
        d = BatchNormalization(c, v, v, v, v)
        e = Relu(d)
        f = MaxPool<kernel_shape=[3,3], strides=[3,3]>(e)
        g = Conv<pads=[1,1,1,1], group=2>(f, w3)
        h = GlobalAveragePool(g)
        i = Flatten(h)
        j = Gemm(i, w4)
        y = Relu(j)
      })");
}

bool all_identical(const std::vector<Datum>& a, const std::vector<Datum>& b) {
  return std::ranges::equal(a, b,
                            [](const Datum& x, const Datum& y) { return identical(x.tensor(), y.tensor()); });
}

std::string failure_of(const std::function<void()>& action) {
  try {
    action();
  } catch (const Error& error) {
    return error.what();
  }
  return "no error";
}

TEST(Session, ResultsDoNotDependOnTheThreadCount) {
  const auto model = network();
  const Feeds feeds = {{"x", seeded({2, 3, 45, 50})}};
  const Session single(model, {.threads = 1});
  EXPECT_TRUE(agrees(single, *model, feeds));
  for (const int threads : {2, 3, 8}) {
    const Session session(model, {.threads = threads});
    EXPECT_EQ(session.threads(), threads);
    EXPECT_TRUE(all_identical(session.run(feeds), single.run(feeds))) << threads;
  }
}

TEST(Session, FollowsChangingShapes) {
  const auto model = network();
  const Session session(model);
  for (int round = 0; round < 2; ++round) {
    for (int64_t height = 3; height < 40; ++height) {
      ASSERT_TRUE(agrees(session, *model, {{"x", seeded({height % 3, 3, height, 4})}})) << height;
    }
  }
}

TEST(Session, ServesSeveralThreadsAndKeepsEarlierResults) {
  const Session session(network(), {.threads = 2});
  std::atomic<int> good = 0;
  std::vector<std::jthread> callers;
  for (int64_t size = 20; size < 24; ++size) {
    callers.emplace_back([&, feeds = Feeds{{"x", seeded({1, 3, size, size})}}] {
      const std::vector<Datum> first = session.run(feeds);
      for (int run = 0; run < 20; ++run) good += all_identical(session.run(feeds), first);
    });
  }
  callers.clear();
  EXPECT_EQ(good, 80);
}

TEST(Session, SpreadsNanAndInfinityAsTheInterpreterDoes) {
  const auto model = network();
  std::vector<float> pixels = seeded({1, 3, 12, 12}).as<float>().copy();
  pixels[13] = NAN;
  pixels[140] = INFINITY;
  EXPECT_TRUE(agrees(Session(model), *model, {{"x", Tensor::of({1, 3, 12, 12}, pixels)}}));
}

TEST(Session, ADefaultIsAConstantUntilItIsFed) {
  const auto model = seeded_model(R"(
      (float[2,2] x, float[2,2] m = {1,2,3,4}, float[2] s = {5,6}) => (float y) {
        a = MatMul(x, m)
        y = Mul(a, s)
      })");
  const Session session(model);
  const NamedDatum x = {"x", seeded({2, 2})};
  const std::pair<Feeds, std::string> cases[] = {
      {{x}, "MatMul+Mul"},
      {{x, {"m", seeded({2, 2})}}, "MatMul Mul"},
      {{x, {"s", seeded({2})}}, "MatMul Mul"},
      {{x}, "MatMul+Mul"},
  };
  for (const auto& [feeds, steps] : cases) {
    EXPECT_EQ(steps_of(session, feeds), steps);
    EXPECT_TRUE(agrees(session, *model, feeds));
  }
}

TEST(Session, TakesFeedsInAnyOrderAndTheFirstOfAName) {
  const Session session(
      seeded_model("(float a, float b = {1}, float c = {2}) => (float y) { d = Sub(a, b) y = Div(d, c) }"));
  const auto feed = [](const char* name, float value) { return NamedDatum{name, Tensor::scalar(value)}; };
  const auto result = [&](const Feeds& feeds) { return session.run(feeds).at(0).tensor().item<float>(); };
  EXPECT_EQ(result({feed("c", 4), feed("a", 11), feed("b", 3)}), 2);
  EXPECT_EQ(result({feed("b", 3), feed("a", 11), feed("b", 0), feed("a", 0)}), 4);
}

TEST(Session, FeedsAllInputsOfOneName) {
  const auto model =
      seeded_model("(float x, float x, float k = {1}, float k = {2}) => (float y) { y = Sub(x, k) }");
  EXPECT_TRUE(agrees(Session(model), *model, {{"x", seeded({})}, {"k", seeded({})}}));
}

TEST(Session, StaysFastAfterAShapeThatDependsOnData) {
  const auto model = seeded_model(R"(
      (float[12] x, int64[2] shape, float[2,3] w) => (float y) {
        a = Reshape(x, shape)
        b = Relu(a)
        c = Flatten<axis=0>(b)
        rows = Constant<value_ints=[-1,2]>()
        d = Reshape(c, rows)
        y = MatMul(d, w)
      })");
  const Session session(model);
  for (const Ints& shape : {Ints{3, 4}, Ints{2, 6}}) {
    const Feeds feeds = {{"x", seeded({12})}, {"shape", Tensor::vector(shape)}};
    EXPECT_EQ(steps_of(session, feeds), "[Reshape] Relu MatMul");
    EXPECT_TRUE(agrees(session, *model, feeds));
  }
}

TEST(Session, RunsUnsortedNodesAndLocalFunctions) {
  EXPECT_TRUE(runs_as("MatMul Add+Relu", R"(
      (float[2,3] x, float[3,4] w) => (float y) {
        y = Relu(b)
        b = local.Twice(a)
        a = MatMul(x, w)
      }
      <domain: "local", opset_import: ["": 17]>
      Twice (p) => (q) { q = Add(p, p) })"));
}

TEST(Session, OutputsMayBeInputsConstantsOrRepeats) {
  EXPECT_TRUE(runs_as("Relu", R"(
      (float[2,3] x, float[3] w) => (float x, float w, float c, float y, float y, float z) {
        c = Relu(w)
        y = Relu(x)
        z = Identity(y)
      })"));
}

TEST(Session, DrawsRandomNumbersInEveryRun) {
  const Session session(seeded_model(R"(
      (float[200] w) => (float y) <float ratio = {0.5}, bool training = {1}> {
        y = Dropout(w, ratio, training)
      })"));
  EXPECT_FALSE(all_identical(session.run({}), session.run({})));
}

TEST(Session, FailsAsTheInterpreterDoes) {
  const std::string graphs[] = {
      "(float[1,3,4,4] x, float[2,4,1,1] w) => (float y) { a = Relu(x) y = Conv(a, w) }",
      "(float[1,3,4,4] x, float[2,3,1,1] w, float[1] wb) => (float y) { y = Conv(x, w, wb) }",
      "(float[1,3,4,4] x, float[2,3,1,1] w) => (float y) { y = Conv<group=0>(x, w) }",
      R"((float[2,3] x, float[3,4] w, float[5] v) => (float y) {
           a = Gemm(x, w) y = BatchNormalization(a, v, v, v, v) })",
      "(double[2,3] x, float[3,4] w) => (float y) { y = MatMul(x, w) }",
      "(float[2,3] x, float[3,3] x2) => (float y) { y = Concat<axis=1>(x, x2) }",
      "(float[2,3] x) => (float y) <int64[1] shape = {5}> { y = Reshape(x, shape) }",
      "(float[2] w2, float[3] w3) => (float y) { y = Add(w2, w3) }",
      "(float[2] x) => (float y) { y = NoSuchOperator(x) }",
  };
  for (const std::string& graph : graphs) {
    const auto model = seeded_model(graph);
    const Feeds feeds = seeded_feeds(*model);
    const std::string expected = failure_of([&] { Interpreter(*model).run(feeds); });
    EXPECT_NE(expected, "no error") << graph;
    EXPECT_EQ(failure_of([&] { Session(model).run(feeds); }), expected);
  }
}

TEST(Session, RunsAgainAfterAFailure) {
  const auto model = seeded_model("(float[N] x, float[3] w) => (float y) { a = Relu(x) y = Add(a, w) }");
  const Session session(model);
  EXPECT_THROW(session.run({}), Error);
  EXPECT_THROW(session.run({{"x", seeded({2})}}), Error);
  EXPECT_TRUE(agrees(session, *model, {{"x", seeded({3})}}));
}

TEST(Session, TheProfileNamesNodesAndCountsWork) {
  const auto model =
      seeded_model("(float[2,3] x, float[3,4] w) => (float y) { a = MatMul(x, w) y = Hardmax(a) }");
  const std::vector<StepProfile> profile = Session(model).profile(seeded_feeds(*model)).steps;
  ASSERT_EQ(profile.size(), 2);
  EXPECT_EQ(profile[0].node, "a");
  EXPECT_EQ(profile[0].kernel, "gemm");
  EXPECT_EQ(profile[0].flops, 2 * 2 * 3 * 4);
  EXPECT_EQ(profile[1].kernel, "reference");
}

}  // namespace
}  // namespace nnferry
