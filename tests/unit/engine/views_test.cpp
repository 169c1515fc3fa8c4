#include <algorithm>

#include "support/fast_kernels.h"

namespace nnferry {
namespace {

TEST(FastViews, TransposesAroundAConvolutionAreFree) {
  EXPECT_TRUE(runs_as("Conv", R"(
      (float[2,4,5,3] x, float[4,3,1,1] w) => (y) {
        a = Transpose<perm=[0,3,1,2]>(x)
        b = Conv(a, w)
        y = Transpose<perm=[0,2,3,1]>(b)
      })"));
}

TEST(FastViews, ALargeConstantOfShapeIsBroadcast) {
  EXPECT_TRUE(runs_as("Mul", R"((float[300,400] x) => (y) {
      s = Shape(x) c = ConstantOfShape<value=float[1] {3}>(s) y = Mul(x, c) })"));
}

TEST(FastViews, AChannelShuffleIsOneCopy) {
  EXPECT_TRUE(runs_as("> Conv Reshape Conv <", R"(
      (float[1,6,4,5] x, float[6,6,1,1] w) => (y) <int64[5] split = {1,2,3,4,5}, int64[4] whole = {1,6,4,5}> {
        a = Conv(x, w)
        b = Reshape(a, split)
        c = Transpose<perm=[0,2,1,3,4]>(b)
        d = Reshape(c, whole)
        y = Conv(d, w)
      })"));
}

TEST(FastViews, TransposeReshapeSliceAndTheirLike) {
  Ints order = {0, 1, 2, 3};
  do {
    const std::string turn = "t = Transpose<perm=" + to_string(order) + ">(x) ";
    EXPECT_TRUE(runs_fast(turn + ints_constant("s", "7,-1,3") + "r = Reshape(t, s) y = Transpose(r)"));
    EXPECT_TRUE(runs_fast(turn + ints_constant("s", "2,-1,4") + ints_constant("i", "1,-2") +
                          ints_constant("e", "9,-99") + ints_constant("a", "1,2") +
                          ints_constant("d", "3,-2") + "r = Reshape(t, s) y = Slice(r, i, e, a, d)"));
  } while (std::ranges::next_permutation(order).found);
  for (const std::string& body : std::vector<std::string>{
           "y = DepthToSpace<blocksize=2>(x)", "y = DepthToSpace<blocksize=2, mode=\"CRD\">(x)",
           "y = SpaceToDepth<blocksize=2>(x)", ints_constant("r", "1,2,1,3") + "y = Tile(x, r)",
           ints_constant("s", "3,2,20,6,14") + "y = Expand(b, s)",
           "p, q = Split<axis=1, num_outputs=2>(x) y = Sub(q, p)",
           "p, q, y = Split<axis=-1, num_outputs=3>(x)",
           "i = Constant<value_int=-2>() y = Gather<axis=2>(x, i)",
           "p = Less(x, z) y = Transpose<perm=[3,0,2,1]>(p)", "p = ArgMin(x) y = Transpose(p)"}) {
    EXPECT_TRUE(runs_fast(body));
  }
}

}  // namespace
}  // namespace nnferry
