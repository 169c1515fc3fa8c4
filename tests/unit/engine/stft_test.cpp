#include "support/agreement.h"

namespace nnferry {
namespace {

TEST(FastStft, RealSignals) {
  const auto graph = [](const std::string& inputs, const std::string& node) {
    return "(" + inputs +
           ") => (float y) <int64 step = {5}, int64 one = {1}, int64 eight = {8}> {y = " + node + "}";
  };
  EXPECT_TRUE(runs_as("STFT", graph("float[3,100,1] x, float[32] w", "STFT(x, step, w)")));
  EXPECT_TRUE(runs_as("STFT", graph("float[1,40,1] x, float[2] x2", "STFT<onesided=0>(x, step, x2)")));
  EXPECT_TRUE(runs_as("STFT", graph("float[2,40] x", "STFT(x, step, , eight)")));
  EXPECT_TRUE(runs_as("STFT", graph("float[1,9,1] x", "STFT(x, step, , one)")));
  EXPECT_TRUE(runs_as("STFT", graph("float[1,40,1] x, float[12] w", "STFT(x, step, w)")));
  EXPECT_TRUE(runs_as("STFT", graph("float[2,440,1] x, float[400] w", "STFT(x, step, w)")));
  EXPECT_TRUE(runs_as("STFT", graph("float[1,40,1] x, float[7] w", "STFT<onesided=0>(x, step, w)")));
  EXPECT_TRUE(runs_as("[STFT]", graph("float[1,40,2] x, float[8] w", "STFT<onesided=0>(x, step, w)")));
}

}  // namespace
}  // namespace nnferry
