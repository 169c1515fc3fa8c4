// Expected values are ONNX Runtime's, or worked from the specification where it has no kernel or
// departs from it.
#include "support/op_case.h"

namespace nnferry {
namespace {

TEST(MaxPool, WindowsAndIndices) {
  const OpCase cases[] = {
      {"padding never wins",
       7,
       "y = MaxPool<kernel_shape=[2], pads=[1,1]>(x)",
       {"float[1,1,3] {-1,-2,-3}"},
       {"float[1,1,4] {-1,-1,-2,-3}"}},
      {"row-major indices",
       8,
       "y, y1 = MaxPool<kernel_shape=[2,2]>(x)",
       {"float[2,2,2,3] {7,5,-4,5,-1,7,8,2,9,6,0,8,1,-3,4,7,5,1,8,2,1,-2,-2,5}"},
       {"float[2,2,1,2] {7,7,8,9,7,5,8,5}", "int64[2,2,1,2] {0,5,6,8,15,16,18,23}"}},
      {"column-major indices",
       8,
       "y, y1 = MaxPool<kernel_shape=[2,2], storage_order=1>(x)",
       {"float[2,2,2,3] {7,0,4,8,-2,-1,3,3,1,1,-3,4,9,-2,7,-2,-4,6,-2,6,0,3,9,8}"},
       {"float[2,2,1,2] {8,4,3,4,9,7,9,9}", "int64[2,2,1,2] {1,4,6,11,12,16,21,21}"}},
      {"column-major in three axes",
       12,
       "y, y1 = MaxPool<kernel_shape=[1,2,2], storage_order=1>(x)",
       {"float[1,2,2,3,2] {2,-2,-1,7,4,-2,8,9,9,4,9,4,3,9,4,7,0,7,9,-4,3,1,-4,-3}"},
       {"float[1,2,2,2,1] {7,7,9,9,9,7,9,3}", "int64[1,2,2,2,1] {8,8,7,3,18,20,13,15}"}},
      {"the first of equals",
       12,
       "y, y1 = MaxPool<kernel_shape=[2]>(x)",
       {"int8[1,1,3] {-3,-3,-3}"},
       {"int8[1,1,2] {-3,-3}", "int64[1,1,2] {0,1}"}},
      {"dilation and ceil_mode",
       10,
       "y, y1 = MaxPool<kernel_shape=[2], dilations=[2], strides=[2], ceil_mode=1>(x)",
       {"float[1,1,6] {-1,-2,6,-2,4,8}"},
       {"float[1,1,3] {6,6,4}", "int64[1,1,3] {2,2,4}"}},
      {"no window starts in the padding",
       10,
       "y = MaxPool<kernel_shape=[2], strides=[2], pads=[1,1], ceil_mode=1>(x)",
       {"float[1,1,5] {1,2,3,4,5}"},
       {"float[1,1,3] {1,3,5}"}},
      {"ceil_mode with VALID",
       12,
       R"(y = MaxPool<kernel_shape=[2], strides=[2], auto_pad="VALID", ceil_mode=1>(x))",
       {"float[1,1,5] {1,2,3,4,5}"},
       {"float[1,1,3] {2,4,5}"}},
      {"empty batch", 22, "y = MaxPool<kernel_shape=[2]>(x)", {"float[0,1,3] {}"}, {"float[0,1,2] {}"}},
      {"window just too large",
       22,
       "y = MaxPool<kernel_shape=[4], strides=[2]>(x)",
       {"float[1,1,3] {1,2,3}"},
       {},
       "the window spans 4"},
      {"wrong rank",
       22,
       "y = MaxPool<kernel_shape=[2,2]>(x)",
       {"float[1,1,3] {1,2,3}"},
       {},
       "must have rank 4"},
  };
  for (const OpCase& c : cases) EXPECT_TRUE(holds_everywhere(c)) << c.name;
}

TEST(AveragePool, Divisor) {
  const OpCase cases[] = {
      {"pads are left out",
       7,
       "y = AveragePool<kernel_shape=[2,2], pads=[1,0,0,1]>(x)",
       {"float[1,1,2,2] {1,2,3,4}"},
       {"float[1,1,2,2] {1.5,2,2.5,3}"}},
      {"pads are counted",
       7,
       "y = AveragePool<kernel_shape=[2,2], pads=[1,0,0,1], count_include_pad=1>(x)",
       {"float[1,1,2,2] {1,2,3,4}"},
       {"float[1,1,2,2] {0.75,0.5,2.5,1.5}"}},
      {"the overhang is not",
       19,
       "y = AveragePool<kernel_shape=[3], strides=[2], pads=[1,1], ceil_mode=1, count_include_pad=1>(x)",
       {"float[1,1,4] {1,2,3,4}"},
       {"float[1,1,3] {1,3,2}"}},
      {"dilation",
       19,
       "y = AveragePool<kernel_shape=[2], dilations=[2], pads=[1,1]>(x)",
       {"float[1,1,5] {1,2,3,4,5}"},
       {"float[1,1,5] {2,2,3,4,4}"}},
      {"same lower",
       11,
       R"(y = AveragePool<kernel_shape=[2], auto_pad="SAME_LOWER">(x))",
       {"float[1,1,3] {1,2,3}"},
       {"float[1,1,3] {1,1.5,2.5}"}},
  };
  for (const OpCase& c : cases) EXPECT_TRUE(holds_everywhere(c)) << c.name;
}

TEST(LpPool, Norms) {
  const OpCase cases[] = {
      {"p is a float at first",
       1,
       "y = LpPool<kernel_shape=[2], p=0.5>(x)",
       {"float[1,1,2] {4,-9}"},
       {"float[1,1,1] {25}"}},
      {"p of 3",
       18,
       "y = LpPool<kernel_shape=[2], p=3, pads=[1,0]>(x)",
       {"float[1,1,3] {-1,-2,-3}"},
       {"float[1,1,3] {1,2.08008,3.27107}"}},
      {"p of 0", 18, "y = LpPool<kernel_shape=[2], p=0>(x)", {"float[1,1,3] {1,2,3}"}, {}, "'p' is 0"},
  };
  for (const OpCase& c : cases) EXPECT_TRUE(holds_everywhere(c)) << c.name;
}

TEST(GlobalPool, WholeChannels) {
  const OpCase cases[] = {
      {"max",
       22,
       "y = GlobalMaxPool(x)",
       {"float[2,2,3] {2,-3,-4,0,1,2,0,7,3,9,9,5}"},
       {"float[2,2,1] {2,2,7,9}"}},
      {"average",
       7,
       "y = GlobalAveragePool(x)",
       {"float[1,2,2,2] {-4,-2,6,3,9,5,7,-4}"},
       {"float[1,2,1,1] {0.75,4.25}"}},
      {"lp", 7, "y = GlobalLpPool<p=1>(x)", {"float[1,2,3] {0,5,4,1,-2,4}"}, {"float[1,2,1] {9,7}"}},
      {"no channel axis", 22, "y = GlobalMaxPool(x)", {"float[2] {1,2}"}, {}, "too few axes"},
  };
  for (const OpCase& c : cases) EXPECT_TRUE(holds_everywhere(c)) << c.name;
}

TEST(MaxUnpool, Scatters) {
  const OpCase cases[] = {
      {"inferred shape",
       9,
       "y = MaxUnpool<kernel_shape=[2], strides=[2]>(x, x1)",
       {"float[1,2,2] {1,2,3,4}", "int64[1,2,2] {1,2,4,7}"},
       {"float[1,2,4] {0,1,2,0,3,0,0,4}"}},
      {"stated shape",
       11,
       "y = MaxUnpool<kernel_shape=[2], strides=[2]>(x, x1, x2)",
       {"float[1,2,2] {1,2,3,4}", "int64[1,2,2] {1,2,5,8}", "int64[3] {1,2,5}"},
       {"float[1,2,5] {0,1,2,0,0,3,0,0,4,0}"}},
      {"index outside",
       22,
       "y = MaxUnpool<kernel_shape=[2]>(x, x1)",
       {"float[1,1,1] {1}", "int64[1,1,1] {2}"},
       {},
       "index 2 is outside"},
  };
  for (const OpCase& c : cases) EXPECT_TRUE(holds_everywhere(c)) << c.name;
}

}  // namespace
}  // namespace nnferry
