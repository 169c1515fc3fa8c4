#include "support/op_case.h"

namespace nnferry {
namespace {

TEST(Arithmetic, BroadcastsByTheRuleOfItsVersion) {
  const OpCase cases[] = {
      {"both ways",
       14,
       "y = Sub(x, x1)",
       {"float[2,1] {10,20}", "float[2] {1,2}"},
       {"float[2,2] {9,8,19,18}"}},
      {"scalars", 14, "y = Mul(x, x1)", {"float {3}", "float {4}"}, {"float {12}"}},
      {"empty", 14, "y = Add(x, x1)", {"float[0,2] {}", "float[1] {1}"}, {"float[0,2] {}"}},
      {"misfit", 14, "y = Add(x, x1)", {"float[2] {1,2}", "float[3] {1,2,3}"}, {}, "do not broadcast"},
      {"old suffix",
       6,
       "y = Add<broadcast=1>(x, x1)",
       {"float[2,2] {0,0,0,0}", "float[2] {1,2}"},
       {"float[2,2] {1,2,1,2}"}},
      {"old axis",
       6,
       "y = Add<broadcast=1, axis=0>(x, x1)",
       {"float[2,2] {0,0,0,0}", "float[2] {1,2}"},
       {"float[2,2] {1,1,2,2}"}},
      {"old, one way only",
       6,
       "y = Add<broadcast=1>(x, x1)",
       {"float[1] {0}", "float[2] {1,2}"},
       {},
       "does not broadcast"},
      {"old, not asked for", 6, "y = Add(x, x1)", {"float[2] {1,2}", "float[1] {1}"}, {}, "no broadcasting"},
      {"sum",
       13,
       "y = Sum(x, x1, x2)",
       {"float[2] {1,2}", "float {10}", "float[1,1] {100}"},
       {"float[1,2] {111,112}"}},
      {"old sum", 6, "y = Sum(x, x1)", {"float[2] {1,2}", "float {10}"}, {}, "no broadcasting"},
      {"mean", 13, "y = Mean(x, x1)", {"float[2] {1,2}", "float {4}"}, {"float[2] {2.5,3}"}},
      {"max keeps NaN",
       13,
       "y = Max(x, x1)",
       {"float[3] {nan,1,5}", "float[3] {1,nan,2}"},
       {"float[3] {nan,nan,5}"}},
      {"min of one", 13, "y = Min(x)", {"int32[2] {1,-2}"}, {"int32[2] {1,-2}"}},
  };
  for (const OpCase& c : cases) EXPECT_TRUE(holds_everywhere(c)) << c.name;
}

TEST(Arithmetic, IntegersAreExactAndWrap) {
  const OpCase cases[] = {
      {"beyond double",
       14,
       "y = Add(x, x1)",
       {"int64 {9007199254740992}", "int64 {1}"},
       {"int64 {9007199254740993}"}},
      {"int64 wraps",
       14,
       "y = Add(x, x1)",
       {"int64 {9223372036854775807}", "int64 {1}"},
       {"int64 {-9223372036854775808}"}},
      {"uint8 wraps", 14, "y = Sub(x, x1)", {"uint8 {1}", "uint8 {2}"}, {"uint8 {255}"}},
      {"truncates", 14, "y = Div(x, x1)", {"int32[2] {-7,7}", "int32[2] {2,-2}"}, {"int32[2] {-3,-3}"}},
      {"uint64",
       14,
       "y = Div(x, x1)",
       {"uint64 {18446744073709551615}", "uint64 {2}"},
       {"uint64 {9223372036854775807}"}},
      {"quotient wraps",
       14,
       "y = Div(x, x1)",
       {"int64 {-9223372036854775808}", "int64 {-1}"},
       {"int64 {-9223372036854775808}"}},
      {"by zero", 14, "y = Div(x, x1)", {"int32 {1}", "int32 {0}"}, {}, "division by zero"},
      {"float by zero", 14, "y = Div(x, x1)", {"float {-1}", "float {0}"}, {"float {-inf}"}},
  };
  for (const OpCase& c : cases) EXPECT_TRUE(holds_everywhere(c)) << c.name;
}

TEST(Arithmetic, ModAndPow) {
  const OpCase cases[] = {
      {"divisor's sign",
       13,
       "y = Mod(x, x1)",
       {"int32[3] {-7,7,6}", "int32[3] {3,-3,-3}"},
       {"int32[3] {2,-2,0}"}},
      {"dividend's sign",
       13,
       "y = Mod<fmod=1>(x, x1)",
       {"int32[2] {-7,7}", "int32[2] {3,-3}"},
       {"int32[2] {-1,1}"}},
      {"least integer", 13, "y = Mod(x, x1)", {"int64 {-9223372036854775808}", "int64 {-1}"}, {"int64 {0}"}},
      {"by zero", 13, "y = Mod(x, x1)", {"int32 {1}", "int32 {0}"}, {}, "division by zero"},
      {"floored float",
       28,
       "y = Mod(x, x1)",
       {"float[2] {-5.5,-1}", "float[2] {2,inf}"},
       {"float[2] {0.5,inf}"}},
      {"floored float too early", 13, "y = Mod(x, x1)", {"float {1}", "float {2}"}, {}, "fmod=1"},
      {"exact power", 15, "y = Pow(x, x1)", {"int64 {3}", "int32 {39}"}, {"int64 {4052555153018976267}"}},
      {"negative exponent", 15, "y = Pow(x, x1)", {"int32[3] {1,-1,2}", "int32 {-3}"}, {"int32[3] {1,-1,0}"}},
      {"real exponent", 15, "y = Pow(x, x1)", {"int32 {10}", "float {0.5}"}, {"int32 {3}"}},
      {"real base", 15, "y = Pow(x, x1)", {"float {-2}", "int64 {-3}"}, {"float {-0.125}"}},
  };
  for (const OpCase& c : cases) EXPECT_TRUE(holds_everywhere(c)) << c.name;
}

TEST(Logic, ComparesShiftsAndSelects) {
  const OpCase cases[] = {
      {"strings", 19, "y = Equal(x, x1)", {R"(string[2] {"a","b"})", R"(string {"b"})"}, {"bool[2] {0,1}"}},
      {"NaN", 16, "y = LessOrEqual(x, x1)", {"float[3] {nan,1,2}", "float {1}"}, {"bool[3] {0,1,0}"}},
      {"uint64", 13, "y = Greater(x, x1)", {"uint64 {18446744073709551615}", "uint64 {1}"}, {"bool {1}"}},
      {"old axis",
       1,
       "y = Less<broadcast=1, axis=0>(x, x1)",
       {"float[2,2] {1,1,1,1}", "float[2] {0,2}"},
       {"bool[2,2] {0,0,1,1}"}},
      {"logic",
       13,
       "y = And(x, x1) y1 = Or(x, x1) y2 = Xor(x, x1)",
       {"bool[3] {0,1,1}", "bool[3] {0,0,1}"},
       {"bool[3] {0,0,1}", "bool[3] {0,1,1}", "bool[3] {0,1,0}"}},
      {"bits",
       18,
       "y = BitwiseAnd(x, x1) y1 = BitwiseXor(x, x1) y2 = BitwiseNot(x)",
       {"uint8 {12}", "uint8 {10}"},
       {"uint8 {8}", "uint8 {6}", "uint8 {243}"}},
      {"left",
       11,
       R"(y = BitShift<direction="LEFT">(x, x1))",
       {"uint8 {129}", "uint8[3] {1,8,200}"},
       {"uint8[3] {2,0,0}"}},
      {"top bit",
       11,
       R"(y = BitShift<direction="RIGHT">(x, x1))",
       {"uint64 {9223372036854775808}", "uint64 {63}"},
       {"uint64 {1}"}},
      {"signed right",
       28,
       R"(y = BitShift<direction="RIGHT">(x, x1))",
       {"int8 {-8}", "int8[3] {1,8,-1}"},
       {"int8[3] {-4,-1,-1}"}},
      {"where",
       16,
       "y = Where(x, x1, x2)",
       {"bool[2,1] {1,0}", R"(string[2] {"a","b"})", R"(string {"c"})"},
       {R"(string[2,2] {"a","b","c","c"})"}},
  };
  for (const OpCase& c : cases) EXPECT_TRUE(holds_everywhere(c)) << c.name;
}

}  // namespace
}  // namespace nnferry
