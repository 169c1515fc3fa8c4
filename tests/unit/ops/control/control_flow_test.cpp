#include <gtest/gtest.h>

#include "support/op_case.h"

namespace nnferry {
namespace {

TEST(If, RunsOneBranch) {
  const std::string choice = R"(y = If(x) <then_branch = t () => (a) { a = Neg(x1) },
                                           else_branch = e () => (b) { b = Concat<axis=0>(x1, x1) }>)";
  const std::string guarded = R"(y = If(x) <then_branch = t () => (a) { a = Neg(x1) },
                                            else_branch = e () => (b) { b = Squeeze<axes=[0]>(x1) }>)";
  const OpCase cases[] = {
      {"then", 1, choice, {"bool {1}", "float[1] {2}"}, {"float[1] {-2}"}},
      {"branches differ in shape", 11, choice, {"bool[1] {0}", "float[1] {2}"}, {"float[2] {2,2}"}},
      {"the other cannot succeed", 11, guarded, {"bool {1}", "float[2] {1,2}"}, {"float[2] {-1,-2}"}},
      {"two conditions", 25, choice, {"bool[2] {0,1}", "float[1] {2}"}, {}, "must be a single bool"},
      {"a sequence",
       13,
       R"(s = If(x) <then_branch = t () => (a) { a = SequenceConstruct(x1, x1) },
                     else_branch = e () => (b) { b = SequenceEmpty() }> y = SequenceLength(s))",
       {"bool {1}", "float {2}"},
       {"int64 {2}"}},
      {"an optional",
       16,
       R"(o = If(x) <then_branch = t () => (a) { a = Optional(x1) },
                     else_branch = e () => (b) { b = Optional<type: type_proto = float>() }>
          y = OptionalHasElement(o))",
       {"bool {0}", "float {2}"},
       {"bool {0}"}},
  };
  for (const OpCase& c : cases) EXPECT_TRUE(holds_everywhere(c)) << c.name;
}

TEST(Loop, CountsAndStops) {
  const std::string doubling = R"(<body = b (i, go, v) => (again, next, seen) {
      limit = Constant<value = float {7}>() next = Add(v, v) seen = Identity(v)
      top = ReduceMax<keepdims=0>(next) again = Less(top, limit) }>)";
  const std::string loop = "y, y1 = Loop(x1, x2, x) " + doubling;
  const std::string growing = R"(y, y1 = Loop(x1, "", x) <body = b (i, go, v) => (go, next, seen) {
      next = Concat<axis=0>(v, x) seen = Identity(v) }>)";
  const std::string start = "float[2] {1,0}";
  const OpCase cases[] = {
      {"count", 1, loop, {start, "int64 {2}", "bool {1}"}, {"float[2] {4,0}", "float[2,2] {1,0,2,0}"}},
      {"condition",
       11,
       loop,
       {start, "int64 {9}", "bool {1}"},
       {"float[2] {8,0}", "float[3,2] {1,0,2,0,4,0}"}},
      {"no count",
       13,
       "y, y1 = Loop(\"\", x1, x) " + doubling,
       {"float {2}", "bool {1}"},
       {"float {8}", "float[2] {2,4}"}},
      {"zero count", 16, loop, {start, "int64 {0}", "bool {1}"}, {start, "float[0,2] {}"}},
      {"negative count", 21, loop, {start, "int64 {-3}", "bool {1}"}, {start, "float[0,2] {}"}},
      {"never starts", 25, loop, {start, "int64 {3}", "bool {0}"}, {start, "float[0,2] {}"}},
      {"nothing carried",
       11,
       "y = Loop(x, \"\") <body = b (i, go) => (go, i) {}>",
       {"int64 {3}"},
       {"int64[3] {0,1,2}"}},
      {"counter as a vector",
       11,
       "y = Loop(x, \"\") <body = b (int64[1] i, go) => (go, i) {}>",
       {"int64 {2}"},
       {"int64[2,1] {0,1}"}},
      {"ragged scan output", 13, growing, {start, "int64 {2}"}, {}, "cannot be stacked"},
      {"changing type",
       13,
       "y = Loop(x1, \"\", x) <body = b (i, go, v) => (go, i) {}>",
       {start, "int64 {2}"},
       {},
       "changes its type"},
      {"too few outputs",
       13,
       "y = Loop(x, \"\") <body = b (i, go) => (go) {}>",
       {"int64 {2}"},
       {},
       "must have 2"},
  };
  for (const OpCase& c : cases) EXPECT_TRUE(holds_everywhere(c)) << c.name;
}

TEST(Scan, FollowsAxesAndDirections) {
  const auto sums = [](const std::string& inputs, const std::string& attributes = "") {
    return "y, y1 = Scan(" + inputs + ") <num_scan_inputs = 1, " + attributes +
           "body = b (sum, term) => (next, seen) { next = Add(sum, term) seen = Identity(next) }>";
  };
  const std::string zeros = "float[2] {0,0}";
  const std::string square = "float[2,2] {1,2,3,4}";
  const std::string rows = "float[2,3] {1,2,3,4,5,6}";
  const OpCase cases[] = {
      {"forwards", 9, sums("x, x1"), {zeros, square}, {"float[2] {4,6}", "float[2,2] {1,2,4,6}"}},
      {"reads backwards",
       9,
       sums("x, x1", "scan_input_directions = [1], "),
       {zeros, square},
       {"float[2] {4,6}", "float[2,2] {3,4,4,6}"}},
      {"negative axes, writes backwards",
       11,
       sums("x, x1", "scan_input_axes = [-1], scan_output_axes = [-1], scan_output_directions = [1], "),
       {zeros, rows},
       {"float[2] {6,15}", "float[2,3] {6,3,1,15,9,4}"}},
      {"no steps",
       25,
       sums("x, x1", "scan_output_axes = [1], "),
       {zeros, "float[0,2] {}"},
       {zeros, "float[2,0] {}"}},
      {"batch", 8, sums("\"\", x, x1"), {zeros, rows}, {"float[2] {6,15}", "float[2,3] {1,3,6,4,9,15}"}},
      {"batch with lengths, backwards",
       8,
       sums("x2, x, x1", "directions = [1], "),
       {zeros, rows, "int64[2] {2,0}"},
       {"float[2] {3,0}", "float[2,3] {2,3,0,0,0,0}"}},
      {"batch of empty rows",
       8,
       sums("x2, x, x1"),
       {zeros, rows, "int64[2] {0,0}"},
       {zeros, "float[2,3] {0,0,0,0,0,0}"}},
      {"length too great", 8, sums("x2, x, x1"), {zeros, rows, "int64[2] {4,0}"}, {}, "lengths in [0, 3]"},
      {"bad axis", 11, sums("x, x1", "scan_input_axes = [2], "), {zeros, rows}, {}, "axis 2"},
      {"lengths differ",
       16,
       "y = Scan(x, x1) <num_scan_inputs = 2, body = b (p, q) => (p) {}>",
       {zeros, "float[1] {1}"},
       {},
       "lengths of the scan inputs differ"},
  };
  for (const OpCase& c : cases) EXPECT_TRUE(holds_everywhere(c)) << c.name;
}

}  // namespace
}  // namespace nnferry
