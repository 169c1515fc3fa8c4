#include "support/op_case.h"

namespace nnferry {
namespace {

TEST(Gather, ReplacesAnAxisWithTheIndices) {
  const OpCase cases[] = {
      {"scalar", 13, "y = Gather(x, x1)", {"float[2,3] {1,2,3,4,5,6}", "int64 {-1}"}, {"float[3] {4,5,6}"}},
      {"matrix",
       13,
       "y = Gather<axis=1>(x, x1)",
       {"float[2,3] {1,2,3,4,5,6}", "int32[1,2] {2,0}"},
       {"float[2,1,2] {3,1,6,4}"}},
      {"none", 13, "y = Gather(x, x1)", {"float[2,3] {1,2,3,4,5,6}", "int64[0] {}"}, {"float[0,3] {}"}},
      {"outside",
       13,
       "y = Gather(x, x1)",
       {"float[2,3] {1,2,3,4,5,6}", "int64 {2}"},
       {},
       "index 2 is outside [-2, 1]"},
  };
  for (const OpCase& c : cases) EXPECT_TRUE(holds_everywhere(c)) << c.name;
}

TEST(Gather, TakesElementsAndSlices) {
  const OpCase cases[] = {
      {"elements",
       11,
       "y = GatherElements<axis=-1>(x, x1)",
       {"float[2,2] {1,2,3,4}", "int32[2,1] {-1,0}"},
       {"float[2,1] {2,3}"}},
      {"index outside",
       13,
       "y = GatherElements(x, x1)",
       {"float[3] {1,2,3}", "int64[1] {3}"},
       {},
       "index 3 is outside [-3, 2]"},
      {"too many rows",
       13,
       "y = GatherElements<axis=1>(x, x1)",
       {"float[2,2] {1,2,3,4}", "int64[3,1] {0,0,0}"},
       {},
       "do not fit"},
      {"scalar result",
       11,
       "y = GatherND(x, x1)",
       {"float[2,2] {1,2,3,4}", "int64[2] {1,-2}"},
       {"float {3}"}},
      {"batches",
       12,
       "y = GatherND<batch_dims=1>(x, x1)",
       {"float[2,2] {1,2,3,4}", "int64[2,1] {1,0}"},
       {"float[2] {2,3}"}},
      {"int32, none",
       29,
       "y = GatherND(x, x1)",
       {"float[2,2] {1,2,3,4}", "int32[0,1] {}"},
       {"float[0,2] {}"}},
      {"long tuples", 13, "y = GatherND(x, x1)", {"float[3] {1,2,3}", "int64[2] {0,0}"}, {}, "only 1 axes"},
  };
  for (const OpCase& c : cases) EXPECT_TRUE(holds_everywhere(c)) << c.name;
}

}  // namespace
}  // namespace nnferry
