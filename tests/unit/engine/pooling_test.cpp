#include "support/fast_kernels.h"

namespace nnferry {
namespace {

TEST(FastPooling, ThreeSpatialAxes) {
  for (const std::string op :
       {"MaxPool<", "AveragePool<", "AveragePool<count_include_pad=1, ceil_mode=1, "}) {
    EXPECT_TRUE(runs_fast(ints_constant("s", "2,4,5,6,14") + "v = Reshape(x, s) y = " + op +
                              "kernel_shape=[2,3,3], strides=[2,1,2], pads=[1,1,0,0,1,1]>(v)",
                          true));
  }
}

}  // namespace
}  // namespace nnferry
