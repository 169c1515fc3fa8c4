#include <cmath>

#include "support/fast_kernels.h"

namespace nnferry {
namespace {

TEST(FastReductions, ReduceArgMaxAndArgMin) {
  for (const std::string op : {"Sum", "Mean", "Max", "Min", "L1", "L2", "SumSquare"}) {
    for (const std::string axes : {"1", "2,3", "-1", "0,2", "0,1,2,3"}) {
      EXPECT_TRUE(
          runs_fast(ints_constant("a", axes) + "y = Reduce" + op + "<keepdims=0>(x, a)", axes.size() < 4));
    }
  }
  for (const std::string op : {"ArgMax", "ArgMin"}) {
    for (const std::string attributes :
         {"axis=1", "axis=3, select_last_index=1", "axis=1, select_last_index=1, keepdims=0"}) {
      EXPECT_TRUE(runs_fast("r = Round(x) y = " + op + "<" + attributes + ">(r)", true));
    }
  }
}

TEST(FastReductions, TopK) {
  for (const std::string attributes : {"<axis=1>", "<largest=0>", "<axis=-3>"}) {
    const std::string graph =
        "(float[3,4,5] x) => (float y, int64 places) <int64[1] k = {3}> {y, places = TopK" + attributes +
        "(x, k)}";
    EXPECT_TRUE(runs_as("TopK", graph)) << attributes;
    std::vector<float> ties(60, 1);
    ties[2] = ties[7] = ties[8] = NAN;
    ties[3] = -INFINITY;
    EXPECT_TRUE(agrees_on(graph, {{"x", Tensor::of({3, 4, 5}, ties)}})) << attributes;
  }
}

}  // namespace
}  // namespace nnferry
