#include "support/op_case.h"

namespace nnferry {
namespace {

TEST(Scatter, ReplacesOrReduces) {
  const OpCase cases[] = {
      {"first name",
       9,
       "y = Scatter(x, x1, x2)",
       {"float[3] {1,2,3}", "int64[1] {1}", "float[1] {9}"},
       {"float[3] {1,9,3}"}},
      {"strings",
       11,
       "y = ScatterElements(x, x1, x2)",
       {R"(string[2] {"a","b"})", "int64[1] {-1}", R"(string[1] {"c"})"},
       {R"(string[2] {"a","c"})"}},
      {"add",
       16,
       R"(y = ScatterElements<reduction="add">(x, x1, x2))",
       {"float[3] {1,2,3}", "int64[2] {1,1}", "float[2] {4,5}"},
       {"float[3] {1,11,3}"}},
      {"max too early",
       16,
       R"(y = ScatterElements<reduction="max">(x, x1, x2))",
       {"float[3] {1,2,3}", "int64[1] {1}", "float[1] {4}"},
       {},
       "none of none, add, mul"},
      {"min",
       18,
       R"(y = ScatterElements<reduction="min">(x, x1, x2))",
       {"float[3] {1,2,3}", "int64[2] {0,2}", "float[2] {2,2}"},
       {"float[3] {1,2,2}"}},
      {"mean rounds down",
       29,
       R"(y = ScatterElements<reduction="mean">(x, x1, x2))",
       {"int32[2] {-4,4}", "int64[2] {0,1}", "int32[2] {1,1}"},
       {"int32[2] {-2,2}"}},
      {"slices",
       11,
       "y = ScatterND(x, x1, x2)",
       {"float[2,2] {1,2,3,4}", "int64[1,1] {-1}", "float[1,2] {8,9}"},
       {"float[2,2] {1,2,8,9}"}},
      {"mul",
       16,
       R"(y = ScatterND<reduction="mul">(x, x1, x2))",
       {"float[2,2] {1,2,3,4}", "int64[2] {1,0}", "float {5}"},
       {"float[2,2] {1,2,15,4}"}},
      {"empty tuples",
       29,
       R"(y = ScatterND<reduction="mean">(x, x1, x2))",
       {"float[3] {1,2,3}", "int32[1,0] {}", "float[1,3] {3,4,5}"},
       {"float[3] {2,3,4}"}},
      {"few updates",
       18,
       "y = ScatterND(x, x1, x2)",
       {"float[2,2] {1,2,3,4}", "int64[1,1] {0}", "float[1,1] {8}"},
       {},
       "differ"},
      {"circular cache",
       24,
       R"(y = TensorScatter<axis=1, mode="circular">(x, x1, x2))",
       {"float[1,3] {1,2,3}", "float[1,2] {8,9}", "int64[1] {5}"},
       {"float[1,3] {9,2,8}"}},
      {"full cache",
       24,
       "y = TensorScatter<axis=1>(x, x1, x2)",
       {"float[1,3] {1,2,3}", "float[1,2] {8,9}", "int64[1] {2}"},
       {},
       "outside [0, 1]"},
  };
  for (const OpCase& c : cases) EXPECT_TRUE(holds_everywhere(c)) << c.name;
}

TEST(Scatter, FollowsSizesOnlyWhereItMovesThem) {
  const OpCase cases[] = {
      {"moved",
       18,
       "s = Shape(x) i = Constant<value_ints=[1,0]>() y = ScatterElements(s, i, s)",
       {"float[1,3] {1,2,3}"},
       {"int64[2] {3,1}"}},
      {"added",
       18,
       R"(s = Shape(x) i = Constant<value_ints=[1,0]>() y = ScatterElements<reduction="add">(s, i, s))",
       {"float[1,3] {1,2,3}"},
       {"int64[2] {4,4}"}},
  };
  for (const OpCase& c : cases) EXPECT_TRUE(holds_everywhere(c)) << c.name;
}

}  // namespace
}  // namespace nnferry
