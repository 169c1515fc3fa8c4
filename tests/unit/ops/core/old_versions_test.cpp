#include "support/op_case.h"

namespace nnferry {
namespace {

// Old operator versions that no other unit test and no ONNX backend test covers.
TEST(SupersededVersions, KeepTheirOwnOperandsAndMeaning) {
  const OpCase cases[] = {
      {"first of equals", 11, "y = ArgMax<axis=1>(x)", {"float[1,3] {2,1,2}"}, {"int64[1,1] {0}"}},
      {"no mode",
       7,
       "y = DepthToSpace<blocksize=2>(x)",
       {"float[1,8,1,1] {0,1,2,3,4,5,6,7}"},
       {"float[1,2,2,2] {0,2,4,6,1,3,5,7}"}},
      {"flattens from axis", 12, "y = Hardmax(x)", {"float[1,2,2] {1,4,3,2}"}, {"float[1,2,2] {0,1,0,0}"}},
      {"no ceil_mode",
       7,
       "y = LpPool<kernel_shape=[2], strides=[2]>(x)",
       {"float[1,1,3] {3,4,5}"},
       {"float[1,1,1] {5}"}},
      {"equal shapes", 7, "y = Mean(x, x1)", {"float[2] {1,2}", "float[2] {4,6}"}, {"float[2] {2.5,4}"}},
      {"axes as attribute",
       13,
       "y = ReduceProd<axes=[1]>(x)",
       {"float[2,2] {1,2,3,4}"},
       {"float[2,1] {2,12}"}},
      {"axes as attribute",
       13,
       "y = ReduceSumSquare<axes=[0]>(x)",
       {"float[2,2] {1,2,3,4}"},
       {"float[1,2] {10,20}"}},
      {"one scale",
       10,
       "y = DequantizeLinear(x, x1, x2)",
       {"uint8[2] {0,5}", "float {0.5}", "uint8 {1}"},
       {"float[2] {-0.5,2}"}},
      {"no half-pixel shift",
       10,
       "y = RoiAlign<sampling_ratio=1>(x, x1, x2)",
       {"float[1,1,2,2] {0,1,2,3}", "float[1,4] {0,0,1,1}", "int64[1] {0}"},
       {"float[1,1,1,1] {1.5}"}},
  };
  for (const OpCase& c : cases) EXPECT_TRUE(holds_everywhere(c)) << c.nodes;
}

}  // namespace
}  // namespace nnferry
