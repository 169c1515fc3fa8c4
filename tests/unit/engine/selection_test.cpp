#include "support/fast_kernels.h"

namespace nnferry {
namespace {

TEST(FastSelection, ConcatGatherPadAndScatter) {
  for (const std::string axis : {"0", "1", "2", "-1"}) {
    EXPECT_TRUE(runs_fast("y = Concat<axis=" + axis + ">(x, z, x)"));
    EXPECT_TRUE(runs_fast("p = ArgMax<axis=" + axis + ">(x) q = ArgMin<axis=" + axis +
                          ">(z) y = Concat<axis=" + axis + ">(p, q)"));
    EXPECT_TRUE(runs_fast(ints_constant("i", "1,0,1,-1,-2") + "y = Gather<axis=" + axis + ">(x, i)"));
    EXPECT_TRUE(runs_fast("i = ArgMax<keepdims=0>(b) y = Gather<axis=" + axis + ">(x, i)"));
  }
  for (const std::string mode : {"constant", "reflect", "edge", "wrap"}) {
    EXPECT_TRUE(runs_fast(ints_constant("p", "0,1,-2,3,1,-3,5,0") +
                          "k = Constant<value_float=7.0>() y = Pad<mode=\"" + mode + "\">(x, p, k)"));
  }
  EXPECT_TRUE(runs_fast("i = Constant<value=int64[2,1] {-1,0}>() y = ScatterND(x, i, z)"));
}

TEST(FastSelection, PadsWithTheWidestElements) {
  const auto model = seeded_model(R"(
      (complex128[1] x) => (y) <int64[2] pads = {1,0}, complex128 filler = {3,4}> { y = Pad(x, pads, filler) })");
  const auto complex = [](const std::vector<double>& parts) {
    return Tensor::from_bytes(DType::kComplex128, {std::ssize(parts) / 2}, Bytes::adopt(parts));
  };
  EXPECT_TRUE(identical(Session(model).run({{"x", complex({1, 2})}}).at(0).tensor(), complex({3, 4, 1, 2})));
}

}  // namespace
}  // namespace nnferry
