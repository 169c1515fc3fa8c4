#include "support/op_case.h"

namespace nnferry {
namespace {

TEST(Cast, ConvertsNumbersAndText) {
  const OpCase cases[] = {
      {"type by name", 1, R"(y = Cast<to="INT32">(x))", {"float[2] {-1.9,1.9}"}, {"int32[2] {-1,1}"}},
      {"wraps", 13, "y = Cast<to=3>(x)", {"int16 {200}"}, {"int8 {-56}"}},
      {"to bool", 13, "y = Cast<to=9>(x)", {"float[3] {0,0.1,nan}"}, {"bool[3] {0,1,1}"}},
      {"from text",
       13,
       "y = Cast<to=1>(x)",
       {R"(string[4] {"1e-2","+INF","-inf","NaN"})"},
       {"float[4] {0.01,inf,-inf,nan}"}},
      {"integers from text",
       13,
       "y = Cast<to=7>(x)",
       {R"(string[2] {"9007199254740993","100.5"})"},
       {"int64[2] {9007199254740993,100}"}},
      {"no number", 13, "y = Cast<to=1>(x)", {R"(string {"one"})"}, {}, "'one' is not a number"},
      {"to text",
       13,
       "y = Cast<to=8>(x)",
       {"float[3] {0.25,-inf,nan}"},
       {R"(string[3] {"0.25","-INF","NaN"})"}},
      {"like", 15, "y = CastLike(x, x1)", {"float {2.5}", "int32[0] {}"}, {"int32 {2}"}},
      {"too new a type", 13, "y = Cast<to=17>(x)", {"float {1}"}, {}, "must be one of"},
      {"bits", 26, "y = BitCast<to=6>(x)", {"float {1}"}, {"int32 {1065353216}"}},
      {"other width", 26, "y = BitCast<to=7>(x)", {"float {1}"}, {}, "one width"},
  };
  for (const OpCase& c : cases) EXPECT_TRUE(holds_everywhere(c)) << c.name;
}

TEST(Cast, SaturatesAndRoundsOnlyFloat8) {
  const OpCase cases[] = {
      {"saturates",
       19,
       "t = Cast<to=17>(x) y = Cast<to=1>(t)",
       {"float[2] {1000,-inf}"},
       {"float[2] {448,-448}"}},
      {"overflows",
       19,
       "t = Cast<to=17, saturate=0>(x) y = Cast<to=1>(t)",
       {"float {1000}"},
       {"float {nan}"}},
      {"not float16", 19, "t = Cast<to=10>(x) y = Cast<to=1>(t)", {"float {1e6}"}, {"float {inf}"}},
      {"old fnuz",
       23,
       "t = Cast<to=18>(x) y = Cast<to=1>(t)",
       {"float[2] {1000,inf}"},
       {"float[2] {240,nan}"}},
      {"new fnuz",
       24,
       "t = Cast<to=18>(x) y = Cast<to=1>(t)",
       {"float[2] {1000,inf}"},
       {"float[2] {240,240}"}},
      {"up", 24, "t = Cast<to=24>(x) y = Cast<to=1>(t)", {"float[3] {2,2.5,3}"}, {"float[3] {2,4,4}"}},
      {"down",
       24,
       R"(t = Cast<to=24, round_mode="down">(x) y = Cast<to=1>(t))",
       {"float[3] {2,2.5,3}"},
       {"float[3] {2,2,2}"}},
      {"nearest",
       24,
       R"(t = Cast<to=24, round_mode="nearest">(x) y = Cast<to=1>(t))",
       {"float[3] {2,2.5,3}"},
       {"float[3] {2,2,4}"}},
  };
  for (const OpCase& c : cases) EXPECT_TRUE(holds_everywhere(c)) << c.name;
}

}  // namespace
}  // namespace nnferry
