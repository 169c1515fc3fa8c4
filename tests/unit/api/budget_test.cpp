#include "base/budget.h"

#include <gtest/gtest.h>

#include <memory>
#include <string>

#include "base/process/process_limits.h"
#include "engine/session.h"
#include "interp/interpreter.h"
#include "support/scratch_folder.h"
#include "support/text_model.h"
#include "verify/verification.h"

namespace nnferry {
namespace {

constexpr int64_t kMegabyte = 1'000'000;

enum class Executor { kInterpreter, kEngine };

// Empty if the run succeeds. The graph has no input but `x`, of one float.
std::string refusal_of(const std::string& graph, Executor executor) {
  const auto model = std::make_shared<const Model>(model_from(graph, 21));
  const Feeds feeds = {{"x", Tensor::vector<float>({1})}};
  try {
    executor == Executor::kEngine ? Session(model, {.threads = 1}).run(feeds)
                                  : Interpreter(*model).run(feeds);
    return "";
  } catch (const TooCostly& costly) {
    return costly.what();
  }
}

std::string graph_of(const std::string& constants, const std::string& nodes) {
  return fmt::format("g (float[1] x) => (y) <{}> {{ {} }}", constants, nodes);
}

// An endless Loop that carries `state` from `start`, where `step` makes `next`.
std::string endless(const std::string& start, const std::string& step) {
  return start + R"( y = Loop("", "", start) <body = b (int64 i, bool c, state) => (go, next) {
      go = Identity(c) )" +
         step + " }>";
}

struct Case {
  std::string name;
  std::string constants;
  std::string nodes;
  std::string culprit;
};

void expect_refused(const Case& c, const std::string& finding) {
  for (const Executor executor : {Executor::kInterpreter, Executor::kEngine}) {
    const std::string refusal = refusal_of(graph_of(c.constants, c.nodes), executor);
    EXPECT_NE(refusal.find(finding), std::string::npos) << c.name << ": " << refusal;
    EXPECT_NE(refusal.find(c.culprit), std::string::npos) << c.name << ": " << refusal;
  }
}

TEST(MemoryBudget, RefusesBeforeAllocatingAndNamesTheNode) {
  const Case cases[] = {
      {"output", "int64[2] s = {1000000, 1000000}", "y = Expand(x, s)", "Expand"},
      {"beyond 2^64 bytes", "int64[1] s = {4611686018427387904}", "y = Tile(x, s)", "Tile"},
      {"constant", "int64[1] s = {100000000000}", "k = ConstantOfShape(s) y = Add(x, k)", "ConstantOfShape"},
      {"broadcast", "int64[2] s = {4000, 1}, int64[1] t = {4000}",
       "a = Expand(x, s) b = Expand(x, t) y = Add(a, b)", "Add"},
      {"padding", "int64[2] p = {0, 100000000000}", "y = Pad(x, p)", "Pad"},
      {"tables", "int64[1] s = {100000000000}", R"(y = Resize<mode="linear">(x, "", "", s))", "Resize"},
      {"scratch", "int64[3] s = {1, 1, 1}, int64 n = {3000001}", "a = Reshape(x, s) y = DFT(a, n)", "DFT"},
      {"intermediate", "int64[1] s = {100000}",
       R"(a = Expand(x, s) y = Einsum<equation="i,j,i,j->">(a, a, a, a))", "'y"},
      {"growing tensor", "int64 k = {0}",
       endless("start = Identity(x)", "next = Concat<axis=0>(state, state)"), "Concat"},
      {"growing sequence", "int64[1] s = {10000}",
       endless("start = SequenceEmpty()",
               "f = Cast<to=1>(i) e = Expand(f, s) next = SequenceInsert(state, e)"),
       "node"},
      {"growing string", "int64 k = {0}",
       endless("start = Cast<to=8>(x)", "next = StringConcat(state, state)"), "StringConcat"},
      {"scan output", "int64[1] s = {10000}",
       R"(y = Loop("", "") <body = b (int64 i, bool c) => (go, e) {
            go = Identity(c) f = Cast<to=1>(i) e = Expand(f, s) }>)",
       "node"},
  };
  const MemoryScope scope(MemoryBudget{20 * kMegabyte});
  for (const Case& c : cases) expect_refused(c, "of a budget of 20 MB in use");
}

TEST(MemoryBudget, CountsWhatIsAliveTogether) {
  // Each value takes 4 MB.
  const auto chain = [](bool keeps_all) {
    std::string nodes = "v0 = Expand(x, s)";
    std::string all = "v0";
    for (int i = 1; i < 20; ++i) {
      nodes += fmt::format(" v{} = Neg(v{})", i, i - 1);
      all += fmt::format(", v{}", i);
    }
    return graph_of("int64[1] s = {1000000}",
                    fmt::format("{} y = SequenceConstruct({})", nodes, keeps_all ? all : "v19"));
  };
  const MemoryScope scope(MemoryBudget{50 * kMegabyte});
  for (const Executor executor : {Executor::kInterpreter, Executor::kEngine}) {
    EXPECT_NE(refusal_of(chain(true), executor), "");
    EXPECT_EQ(refusal_of(chain(false), executor), "");
  }
  EXPECT_TRUE(has_memory_for(50 * kMegabyte)) << "all is given back";
}

TEST(MemoryBudget, BelongsToASession) {
  const auto model =
      std::make_shared<const Model>(model_from(graph_of("int64[1] s = {1000000}", "y = Expand(x, s)")));
  const Feeds feeds = {{"x", Tensor::vector<float>({1})}};
  EXPECT_THROW(Session(model, {.max_memory = 3 * kMegabyte}).run(feeds), TooCostly);
  const Session roomy(model, {.max_memory = 5 * kMegabyte});
  for (int run = 0; run < 3; ++run) EXPECT_NO_THROW(roomy.run(feeds));
}

TEST(MemoryBudget, FollowsTheControlGroup) {
  const ScratchFolder root;
  root.write("proc/self/cgroup", "0::/a/b\n");
  root.write("sys/fs/cgroup/a/b/memory.max", "max\n");
  root.write("sys/fs/cgroup/a/memory.max", "70000000\n");
  EXPECT_EQ(usable_memory(root.path("")), 70 * kMegabyte);
  root.write("proc/self/cgroup", "4:memory:/a\n");
  root.write("sys/fs/cgroup/memory/a/memory.limit_in_bytes", "60000000\n");
  EXPECT_EQ(usable_memory(root.path("")), 60 * kMegabyte);
}

// Their operands and results alone fit the budget.
TEST(WorkBudget, StopsNodesThatAreSmallInTheFileAndLongToRun) {
  const Case cases[] = {
      {"endless", "int64 k = {0}", endless("start = Identity(x)", "next = Neg(state)"), "node"},
      {"nested", "int64 n = {1000}", R"(y = Loop(n, "", x) <body = b (int64 i, bool c, s) => (c, t) {
          t = Loop(n, "", s) <body = d (int64 j, bool e, u) => (e, u) {}> }>)",
       "Loop"},
      {"scan", "int64[1] s = {100000}",
       "a = Expand(x, s) y = Scan<num_scan_inputs=1, body = b (u) => (v) { v = Neg(u) }>(a)", "node"},
      {"window", "int64[4] s = {1, 1, 600, 600}", "a = Expand(x, s) y = MaxPool<kernel_shape=[300,300]>(a)",
       "MaxPool"},
      {"filter", "int64[4] s = {1, 1, 400, 400}, int64[4] t = {1, 1, 200, 200}",
       "a = Expand(x, s) w = Expand(x, t) y = Conv(a, w)", "Conv"},
      {"product", "int64[2] s = {1200, 1200}", "a = Expand(x, s) y = MatMul(a, a)", "MatMul"},
      {"determinant", "int64[2] s = {1000, 1000}", "a = Expand(x, s) y = Det(a)", "Det"},
      {"samples", "int64[4] s = {1, 1, 2, 2}, float[1,4] r = {0, 0, 1, 1}, int64[1] n = {0}",
       "a = Expand(x, s) y = RoiAlign<sampling_ratio=60000>(a, r, n)", "RoiAlign"},
      {"boxes", "int64[3] s = {1, 100000, 4}, int64[3] t = {1, 1, 100000}, int64[1] n = {100000}",
       "a = Expand(x, s) b = Expand(x, t) y = NonMaxSuppression(a, b, n)", "NonMaxSuppression"},
      {"channels", "int64[4] s = {1, 100000, 1, 1}", "a = Expand(x, s) y = LRN<size=100000>(a)", "LRN"},
      {"steps", "int64[3] s = {500000, 1, 1}, int64[3] t = {1, 1, 1}",
       "a = Expand(x, s) w = Expand(x, t) y = RNN<hidden_size=1>(a, w, w)", "RNN"},
      {"skips", "int64[1] s = {100000}", R"(a = Expand(x, s) b = Cast<to=7>(a)
          y = TfIdfVectorizer<mode="TF", min_gram_length=2, max_gram_length=2, max_skip_count=100000,
                              ngram_counts=[0,0], ngram_indexes=[0], pool_int64s=[1,1]>(b))",
       "TfIdf"},
      {"pattern", "int64[1] s = {100000}",
       R"(t = Cast<to=8>(x) a = Expand(t, s) y = RegexFullMatch<pattern="(.?){1000}">(a))", "RegexFullMatch"},
      {"empty rows", "int64[2] s = {1000000000000, 0}", "a = Expand(x, s) y = Softmax(a)", "node"},
  };
  for (const Case& c : cases) {
    const WorkBudget budget(1e7);
    const std::string refusal = refusal_of(graph_of(c.constants, c.nodes), Executor::kInterpreter);
    EXPECT_NE(refusal.find("budget of work"), std::string::npos) << c.name << ": " << refusal;
    EXPECT_NE(refusal.find(c.culprit), std::string::npos) << c.name << ": " << refusal;
  }
  for (const Case& c : cases) {
    const WorkBudget budget(1e6);
    EXPECT_NE(refusal_of(graph_of(c.constants, c.nodes), Executor::kEngine), "") << c.name;
  }
}

TEST(WorkBudget, LeavesInferenceWithoutTheContents) {
  const Model model = model_from(R"(g () => (y)
      <float[1,1,1,1] a = {1}, float[1,4] r = {0, 0, 1, 1}, int64[1] n = {0}> {
      y = RoiAlign<sampling_ratio=60000>(a, r, n) })");
  EXPECT_EQ(model.graph->output(0)->fact.sizes(), (Ints{1, 1, 1, 1}));
  EXPECT_FALSE(model.graph->output(0)->fact.constant);
}

TEST(WorkBudget, MakesVerificationSayWhatIsLeftAndHowToCheckIt) {
  const Model model =
      model_from(graph_of("int64 k = {0}", endless("start = Identity(x)", "next = Neg(state)")));
  const WorkBudget budget(1e6);
  const Verification report = verify(model, model);
  EXPECT_EQ(report.verdict(), Verdict::kNotVerified);
  ASSERT_EQ(report.gaps.lines().size(), 1);
  for (const char* part : {"Loop", "budget of work", "nnferry run"})
    EXPECT_NE(report.gaps.lines().front().find(part), std::string::npos) << report.gaps.lines().front();
}

}  // namespace
}  // namespace nnferry
