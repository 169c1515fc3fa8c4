#include "support/op_case.h"

namespace nnferry {
namespace {

TEST(Selection, PicksByPosition) {
  const OpCase cases[] = {
      {"lower triangle",
       14,
       "y = Trilu<upper=0>(x, x1)",
       {"float[2,2] {1,2,3,4}", "int64 {-1}"},
       {"float[2,2] {0,0,3,0}"}},
      {"triangle of a vector", 14, "y = Trilu(x)", {"float[3] {1,2,3}"}, {}, "at least 2 axes"},
      {"negative index is off",
       9,
       "y = OneHot(x, x1, x2)",
       {"int64[2] {-1,0}", "float {2.5}", "int32[2] {5,7}"},
       {"int32[2,2] {5,5,7,5}"}},
      {"negative index counts back",
       11,
       "y = OneHot(x, x1, x2)",
       {"int64[2] {-1,0}", "float {2.5}", "int32[2] {5,7}"},
       {"int32[2,2] {5,7,7,5}"}},
      {"scalar index",
       11,
       "y = OneHot(x, x1, x2)",
       {"int64 {1}", "float {2.5}", "int32[2] {5,7}"},
       {"int32[2] {5,7}"}},
      {"flattened",
       9,
       "y = Compress(x, x1)",
       {"float[2,2] {1,2,3,4}", "bool[3] {0,1,1}"},
       {"float[2] {2,3}"}},
      {"negative axis",
       11,
       "y = Compress<axis=-1>(x, x1)",
       {"float[2,2] {1,2,3,4}", "bool[1] {1}"},
       {"float[2,1] {1,3}"}},
      {"long condition",
       11,
       "y = Compress<axis=0>(x, x1)",
       {"float[2,2] {1,2,3,4}", "bool[3] {0,0,1}"},
       {},
       "selects index 2"},
      {"reversed",
       10,
       "y = ReverseSequence(x, x1)",
       {"float[2,2] {1,2,3,4}", "int64[2] {2,0}"},
       {"float[2,2] {3,2,1,4}"}},
      {"long sequence",
       10,
       "y = ReverseSequence(x, x1)",
       {"float[2,2] {1,2,3,4}", "int64[2] {3,0}"},
       {},
       "outside [0, 2]"},
      {"crop and pad",
       18,
       "y = CenterCropPad(x, x1)",
       {"float[2,2] {1,2,3,4}", "int32[2] {1,5}"},
       {"float[1,5] {0,1,2,0,0}"}},
  };
  for (const OpCase& c : cases) EXPECT_TRUE(holds_everywhere(c)) << c.name;
}

}  // namespace
}  // namespace nnferry
