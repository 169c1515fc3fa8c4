#include <gtest/gtest.h>

#include "support/op_case.h"

namespace nnferry {
namespace {

const std::string kSumming =
    "body = b (sum, item) => (next, seen) { next = Add(sum, item) seen = Neg(next) }";
const std::string kTwoRows = "float[2,3] {1,2,3,4,5,6}";

TEST(IfSteps, RefuseBranchesOfTwoShapesUnlessOneIsNeverTaken) {
  const std::string branches = R"(<then_branch = t () => (a) { a = Neg(x1) },
                                   else_branch = e () => (b) { b = Concat<axis=0>(x1, x1) }>)";
  const OpCase c = {
      "", 11, "y = If(x2) " + branches, {"float {0}", "float[1] {2}", "bool {0}"}, {"float[2] {2,2}"}};
  EXPECT_TRUE(moves_to(c, {10}));
  const std::string refusal = moves_to(c, {10}, Inputs::kFixed).message();
  EXPECT_NE(refusal.find("both branches must give one shape"), std::string::npos) << refusal;
}

TEST(LoopSteps, CarryWhatEachVersionCan) {
  const OpCase nothing = {
      "", 11, "y = Loop(x, \"\") <body = b (i, go) => (go, i) {}>", {"int64 {3}"}, {"int64[3] {0,1,2}"}};
  EXPECT_TRUE(moves_to(nothing, {7}));

  const OpCase collecting = {"",
                             16,
                             R"(e = SequenceEmpty() s, y1, t, y3 = Loop(x, "", e, x1, e)
                                  <body = b (i, go, p, v, q) => (go, more_p, next, more_q, i) {
                                    next = Add(v, v) more_p = SequenceInsert(p, next) more_q = SequenceInsert(q, v) }>
                                y = ConcatFromSequence<axis=0>(s) y2 = ConcatFromSequence<axis=0>(t))",
                             {"int64 {2}", "float[1] {1}"},
                             {"float[2] {2,4}", "float[1] {4}", "float[2] {1,2}", "int64[2] {0,1}"}};
  EXPECT_TRUE(moves_to(collecting, {11}));
}

TEST(LoopSteps, UnrollNestedLoopsOfFixedLength) {
  const OpCase c = {"",
                    16,
                    R"(y = Loop(x1, "", x) <body = outer (i, go, v) => (go, w) {
                         w = Loop(x1, "", v) <body = inner (j, on, u) => (on, t) { t = Concat<axis=0>(u, x) }> }>)",
                    {"float[1] {7}", "int64 {2}"},
                    {"float[5] {7,7,7,7,7}"}};
  EXPECT_TRUE(moves_to(c, {11, {"Loop"}}));
}

TEST(ScanSteps, GainAndLoseTheBatchAxis) {
  const OpCase cases[] = {
      {"negative axes",
       11,
       "y, y1 = Scan<num_scan_inputs=1, scan_input_axes=[-1], scan_output_axes=[-1], "
       "scan_input_directions=[1], " +
           kSumming + ">(x1, x)",
       {kTwoRows, "float[2] {0,0}"},
       {"float[2] {6,15}", "float[2,3] {-3,-5,-6,-6,-11,-15}"}},
      {"written backwards",
       9,
       "y, y1 = Scan<num_scan_inputs=1, scan_output_directions=[1], " + kSumming + ">(x1, x)",
       {kTwoRows, "float[3] {0,0,0}"},
       {"float[3] {5,7,9}", "float[2,3] {-5,-7,-9,-1,-2,-3}"}},
      {"a batch",
       8,
       "y, y1 = Scan<num_scan_inputs=1, directions=[1], " + kSumming + ">(\"\", x1, x)",
       {kTwoRows, "float[2] {0,10}"},
       {"float[2] {6,25}", "float[2,3] {-3,-5,-6,-16,-21,-25}"}},
  };
  for (const OpCase& c : cases) {
    for (const int target : {7, 8, 9, 16}) EXPECT_TRUE(moves_to(c, {target})) << c.name;
  }
  EXPECT_TRUE(moves_to(cases[0], {8}, Inputs::kSymbolic));
  EXPECT_TRUE(moves_to(cases[2], {9}, Inputs::kSymbolic));
}

TEST(ScanSteps, KeepTheLengthOfEachRow) {
  const OpCase c = {"",
                    8,
                    "y, y1 = Scan<num_scan_inputs=1, directions=[1], " + kSumming + ">(x2, x1, x)",
                    {kTwoRows, "float[2] {0,10}", "int64[2] {2,3}"},
                    {"float[2] {3,25}", "float[2,3] {-2,-3,0,-16,-21,-25}"}};
  EXPECT_TRUE(moves_to(c, {11}, Inputs::kFixed));
}

TEST(Sequences, BecomePlainTensors) {
  const OpCase cases[] = {
      {"edited",
       16,
       R"(n = Neg(x) a = SequenceConstruct(x, x1) b = SequenceInsert(a, n, x2) c = Identity(b) d = SequenceErase(c)
          y = ConcatFromSequence<axis=0>(d) y1 = SequenceAt(b, x2))",
       {"float[2] {1,2}", "float[1] {3}", "int64 {-1}"},
       {"float[4] {1,2,-1,-2}", "float[1] {3}"}},
      {"chunks",
       11,
       "s = SplitToSequence<axis=-1>(x, x1) y = SequenceAt(s, x2) y1 = SequenceLength(s)",
       {kTwoRows, "int32 {2}", "int64 {1}"},
       {"float[2,1] {3,6}", "int64 {2}"}},
      {"given lengths",
       11,
       "s = SplitToSequence<axis=1>(x, x1) y = SequenceAt(s, x2)",
       {kTwoRows, "int64[2] {1,2}", "int64 {-1}"},
       {"float[2,2] {2,3,5,6}"}},
      {"restacked",
       11,
       "s = SplitToSequence<keepdims=0>(x) y = ConcatFromSequence<axis=-1, new_axis=1>(s)",
       {kTwoRows},
       {"float[3,2] {1,4,2,5,3,6}"}},
      {"picked at run time",
       11,
       "s = SequenceConstruct(x1, x2) y = SequenceAt(s, x)",
       {"int64 {-1}", "float[1] {1}", "float[1] {2}"},
       {"float[1] {2}"}},
      {"mapped",
       17,
       R"(s = SplitToSequence(x) m = SequenceMap(s, x1) <body = b (item, k) => (r) { r = Mul(item, k) }>
          y = ConcatFromSequence<axis=1>(m))",
       {kTwoRows, "float {2}"},
       {"float[1,6] {2,4,6,8,10,12}"}},
      {"optional",
       18,
       "o = Optional(x) p = Identity(o) y = OptionalGetElement(p) y1 = OptionalHasElement(p) y2 = "
       "OptionalGetElement(x)",
       {"float[1] {1}"},
       {"float[1] {1}", "bool {1}", "float[1] {1}"}},
  };
  for (const OpCase& c : cases) {
    for (const int target : {7, 11, 13, 15}) EXPECT_TRUE(moves_to(c, {target})) << c.name;
  }
}

TEST(Sequences, KeepADynamicLength) {
  const OpCase split = {"",
                        11,
                        "s = SplitToSequence<keepdims=0>(x) y = SequenceAt(s, x1) y1 = SequenceLength(s)",
                        {kTwoRows, "int64 {-1}"},
                        {"float[3] {4,5,6}", "int64 {2}"}};
  EXPECT_TRUE(moves_to(split, {9}, Inputs::kSymbolic));

  const OpCase mapped = {
      "",
      17,
      R"(s = SplitToSequence(x) m = SequenceMap(s) <body = b (item) => (r) { r = Neg(item) }>
                            y = ConcatFromSequence<axis=1>(m))",
      {kTwoRows},
      {"float[1,6] {-1,-2,-3,-4,-5,-6}"}};
  for (const int target : {11, 13}) EXPECT_TRUE(moves_to(mapped, {target}, Inputs::kSymbolic));
}

}  // namespace
}  // namespace nnferry
