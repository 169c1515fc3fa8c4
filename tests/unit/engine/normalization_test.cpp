#include "support/fast_kernels.h"

namespace nnferry {
namespace {

TEST(FastNormalization, InstanceAndGroupNormalization) {
  EXPECT_TRUE(runs_fast("n = InstanceNormalization(x, ws, wb) a = Add(n, z) y = Relu(a)", true));
  EXPECT_TRUE(runs_fast(
      "k = Constant<value_float=1000.0>() a = Floor(x) s = Add(a, k) y = InstanceNormalization(s, ws, wb)"));
  EXPECT_TRUE(runs_fast("y = GroupNormalization<num_groups=4>(x, ws, wb)", false, 21));
}

TEST(FastNormalization, Lrn) { EXPECT_TRUE(runs_fast("y = LRN<size=4, alpha=0.5>(x)", true)); }

TEST(FastNormalization, LrnKeepsNoFilterThatIsFarLargerThanItsImage) {
  EXPECT_TRUE(runs_as("[LRN]", "(float[1,20000,1] x) => (y) { y = LRN<size=63>(x) }"));
}

}  // namespace
}  // namespace nnferry
