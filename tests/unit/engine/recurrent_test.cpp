#include <fmt/format.h>

#include "base/error.h"
#include "support/agreement.h"

namespace nnferry {
namespace {

TEST(FastRecurrence, CoversEveryCellDirectionAndLayout) {
  const struct {
    const char* op;
    int gates;
    const char* attributes;
  } cells[] = {{"RNN", 1, ""},
               {"GRU", 3, ""},
               {"GRU", 3, ", linear_before_reset=1"},
               {"LSTM", 4, ""},
               {"LSTM", 4, ", clip=0.7"}};
  for (const auto& [op, gates, attributes] : cells) {
    for (const std::string direction : {"forward", "reverse", "bidirectional"}) {
      for (const int layout : {0, 1}) {
        const int passes = direction == "bidirectional" ? 2 : 1;
        const bool lstm = gates == 4;
        const std::string graph = fmt::format(
            R"((float[{x}] x, float[{d},{g},3] w, float[{d},{g},18] wr, float[{d},{b}] wb, float[{state},18] h,
                float[{state},18] c) => (float y, float yh{out}) <int32[4] lengths = {{3,3,0,1}}> {{
                  y, yh{yc} = {op}<hidden_size=18, direction="{way}", layout={layout}{more}>(x, w, wr, wb, lengths, h{c})
                }})",
            fmt::arg("x", layout ? "4,3,3" : "3,4,3"), fmt::arg("d", passes), fmt::arg("g", 18 * gates),
            fmt::arg("b", 36 * gates),
            fmt::arg("state", layout ? fmt::format("4,{}", passes) : fmt::format("{},4", passes)),
            fmt::arg("out", lstm ? ", float yc" : ""), fmt::arg("yc", lstm ? ", yc" : ""), fmt::arg("op", op),
            fmt::arg("way", direction), fmt::arg("layout", layout), fmt::arg("more", attributes),
            fmt::arg("c", lstm ? ", c" : ""));
        EXPECT_TRUE(runs_as(fmt::format("{0} {0}", op), graph)) << graph;
      }
    }
  }
}

TEST(FastRecurrence, NeedsNoOptionalInputOrOutput) {
  EXPECT_TRUE(runs_as("LSTM LSTM", R"(
      (float[5,2,3] x, float[1,16,3] w, float[1,16,4] wr) => (float h) {
        , h = LSTM<hidden_size=4, activations=["HardSigmoid", "Relu", "Tanh"]>(x, w, wr)
      })"));
}

TEST(FastRecurrence, LeavesPeepholesToTheReference) {
  EXPECT_TRUE(runs_as("[LSTM]", R"(
      (float[2,1,3] x, float[1,16,3] w, float[1,16,4] wr, float[1,12] wp) => (float y) {
        y = LSTM<hidden_size=4>(x, w, wr, , , , , wp)
      })"));
}

TEST(FastRecurrence, RejectsALengthBeyondTheSequence) {
  const auto model = seeded_model(R"(
      (float[2,1,3] x, int32[1] lengths, float[1,4,3] w, float[1,4,4] wr) => (float y) {
        y = RNN<hidden_size=4>(x, w, wr, , lengths)
      })");
  const Feeds feeds = {{"x", seeded({2, 1, 3})}, {"lengths", Tensor::vector<int32_t>({3})}};
  EXPECT_THROW(Session(model).run(feeds), Error);
}

TEST(FastRecurrence, GivesTheSameBitsOnAnyNumberOfThreads) {
  // Threads share the units of a step, and then the directions and the batch.
  for (const char* graph : {R"((float[3,7,2] x, float[1,300,2] w, float[1,300,100] wr) => (float y) {
                                 y = GRU<hidden_size=100>(x, w, wr) })",
                            R"((float[40,5,2] x, float[2,128,2] w, float[2,128,32] wr) => (float y) {
                                 y = LSTM<hidden_size=32, direction="bidirectional">(x, w, wr) })"}) {
    const auto model = seeded_model(graph);
    const Feeds feeds = seeded_feeds(*model);
    const auto output = [&](int threads) {
      return Session(model, {.threads = threads}).run(feeds)[0].tensor().as<float>().copy();
    };
    EXPECT_EQ(output(1), output(4));
  }
}

}  // namespace
}  // namespace nnferry
