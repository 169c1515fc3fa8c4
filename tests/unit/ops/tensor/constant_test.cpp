#include "support/op_case.h"

namespace nnferry {
namespace {

TEST(Constant, ComesFromAttributesOrSizes) {
  const OpCase cases[] = {
      {"tensor", 9, "y = Constant<value=int32[2] {1,2}>()", {}, {"int32[2] {1,2}"}},
      {"list", 13, "y = Constant<value_floats=[1.5]>()", {}, {"float[1] {1.5}"}},
      {"text", 13, R"(y = Constant<value_string="a">())", {}, {R"(string {"a"})"}},
      {"two values", 13, "y = Constant<value_int=1, value_float=1.0>()", {}, {}, "exactly one"},
      {"zeros", 9, "y = ConstantOfShape(x)", {"int64[2] {1,2}"}, {"float[1,2] {0,0}"}},
      {"scalar", 9, "y = ConstantOfShape<value=int32[1] {7}>(x)", {"int64[0] {}"}, {"int32 {7}"}},
      {"negative size", 9, "y = ConstantOfShape(x)", {"int64[1] {-1}"}, {}, "would have shape"},
      {"eye", 9, "y = EyeLike<k=1, dtype=7>(x)", {"float[2,3] {1,2,3,4,5,6}"}, {"int64[2,3] {0,1,0,0,0,1}"}},
      {"shape",
       13,
       "y = Shape(x) y1 = Size(x)",
       {"float[2,3] {1,2,3,4,5,6}"},
       {"int64[2] {2,3}", "int64 {6}"}},
      {"part of a shape",
       15,
       "y = Shape<start=-1, end=9>(x)",
       {"float[2,3] {1,2,3,4,5,6}"},
       {"int64[1] {3}"}},
      {"crossed ends", 15, "y = Shape<start=2, end=1>(x)", {"float[2,3] {1,2,3,4,5,6}"}, {"int64[0] {}"}},
  };
  for (const OpCase& c : cases) EXPECT_TRUE(holds_everywhere(c)) << c.name;
}

TEST(Range, StopsBeforeItsLimit) {
  const OpCase cases[] = {
      {"down", 11, "y = Range(x, x1, x2)", {"int32 {10}", "int32 {5}", "int32 {-2}"}, {"int32[3] {10,8,6}"}},
      {"floats", 11, "y = Range(x, x1, x2)", {"float {1}", "float {2}", "float {0.5}"}, {"float[2] {1,1.5}"}},
      {"empty", 11, "y = Range(x, x1, x2)", {"int64 {3}", "int64 {1}", "int64 {1}"}, {"int64[0] {}"}},
      {"no step",
       11,
       "y = Range(x, x1, x2)",
       {"int64 {0}", "int64 {1}", "int64 {0}"},
       {},
       "must not be zero"},
      {"endless", 11, "y = Range(x, x1, x2)", {"float {0}", "float {inf}", "float {1}"}, {}, "would have"},
  };
  for (const OpCase& c : cases) EXPECT_TRUE(holds_everywhere(c)) << c.name;
}

}  // namespace
}  // namespace nnferry
