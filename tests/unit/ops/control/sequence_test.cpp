#include <gtest/gtest.h>

#include "support/op_case.h"

namespace nnferry {
namespace {

const std::string kFirst = "float[1] {1}";
const std::string kSecond = "float[2] {2,3}";

// `nodes` make the sequence t from s, which holds x and x1.
std::string joined(const std::string& nodes) {
  return "s = SequenceConstruct(x, x1) " + nodes + " y = ConcatFromSequence<axis=0>(t)";
}

TEST(Sequence, PositionsCountFromEitherEnd) {
  const std::string insert = joined("t = SequenceInsert(s, x, x2)");
  const std::string at = "s = SequenceConstruct(x, x1) y = SequenceAt(s, x2)";
  const OpCase cases[] = {
      {"append", 11, joined("t = SequenceInsert(s, x)"), {kFirst, kSecond}, {"float[4] {1,2,3,1}"}},
      {"insert at the end", 11, insert, {kFirst, kSecond, "int32 {2}"}, {"float[4] {1,2,3,1}"}},
      {"insert before the last", 11, insert, {kFirst, kSecond, "int64 {-1}"}, {"float[4] {1,1,2,3}"}},
      {"insert outside", 11, insert, {kFirst, kSecond, "int64 {3}"}, {}, "position 3 is outside"},
      {"insert another type",
       11,
       "s = SequenceEmpty<dtype=7>() y = SequenceInsert(s, x)",
       {kFirst},
       {},
       "cannot be inserted"},
      {"two appends to one sequence",
       11,
       joined("u = SequenceInsert(s, x1) t = SequenceInsert(s, x)"),
       {kFirst, kSecond},
       {"float[4] {1,2,3,1}"}},
      {"erase the last", 11, joined("t = SequenceErase(s)"), {kFirst, kSecond}, {kFirst}},
      {"erase the first", 11, joined("t = SequenceErase(s, x2)"), {kFirst, kSecond, "int64 {-2}"}, {kSecond}},
      {"erase from nothing", 11, "s = SequenceEmpty() y = SequenceErase(s)", {}, {}, "the sequence is empty"},
      {"at", 11, at, {kFirst, kSecond, "int64 {-1}"}, {kSecond}},
      {"at the length", 11, at, {kFirst, kSecond, "int64 {2}"}, {}, "position 2 is outside"},
  };
  for (const OpCase& c : cases) EXPECT_TRUE(holds_everywhere(c)) << c.name;
}

TEST(Sequence, SplitsAndJoins) {
  const std::string rows = "float[2,3] {1,2,3,4,5,6}";
  const std::string split = R"(s = SplitToSequence<axis=-1, keepdims=0>(x, x1)
      last = Constant<value = int64 {-1}>() y = SequenceAt(s, last) y1 = SequenceLength(s))";
  const std::string stack = "s = SequenceConstruct(x, x1) y = ConcatFromSequence<axis=-1, new_axis=1>(s)";
  const OpCase cases[] = {
      {"chunks", 11, split, {rows, "int64 {2}"}, {"float[2,1] {3,6}", "int64 {2}"}},
      {"lengths", 24, split, {rows, "int32[3] {1,0,2}"}, {"float[2,2] {2,3,5,6}", "int64 {3}"}},
      {"zero chunk", 11, split, {rows, "int64 {0}"}, {}, "must be positive"},
      {"wrong sum", 11, split, {rows, "int64[2] {1,1}"}, {}, "do not make up"},
      {"negative length", 11, split, {rows, "int64[2] {4,-1}"}, {}, "do not make up"},
      {"empty axis", 11, "s = SplitToSequence(x) y = SequenceLength(s)", {"float[0,2] {}"}, {"int64 {0}"}},
      {"drops the axis",
       11,
       "s = SplitToSequence<axis=1, keepdims=0>(x) y = ConcatFromSequence<axis=0>(s)",
       {rows},
       {"float[6] {1,4,2,5,3,6}"}},
      {"stacks scalars", 11, stack, {"float {1}", "float {2}"}, {"float[2] {1,2}"}},
      {"ragged stack", 11, stack, {kFirst, kSecond}, {}, "cannot be stacked"},
      {"joins nothing", 11, "s = SequenceEmpty() y = ConcatFromSequence<axis=0>(s)", {}, {}, "is empty"},
  };
  for (const OpCase& c : cases) EXPECT_TRUE(holds_everywhere(c)) << c.name;
}

TEST(SequenceMap, PairsItemsAndSharesTensors) {
  const std::string add = "<body = b (p, q) => (r) { r = Add(p, q) }>";
  const OpCase cases[] = {
      {"a tensor", 17, joined("t = SequenceMap(s, x) " + add), {kFirst, kSecond}, {"float[3] {2,3,4}"}},
      {"a sequence", 17, joined("t = SequenceMap(s, s) " + add), {kFirst, kSecond}, {"float[3] {2,4,6}"}},
      {"an empty result has its type",
       17,
       R"(s = SequenceEmpty() t = SequenceMap(s) <body = b (p) => (r) { r = Shape(p) }>
          u = SequenceInsert(t, x) y = ConcatFromSequence<axis=0>(u))",
       {"int64[1] {5}"},
       {"int64[1] {5}"}},
      {"lengths differ",
       17,
       joined("u = SequenceErase(s) t = SequenceMap(s, u) " + add),
       {kFirst, kSecond},
       {},
       "lengths of the sequences differ"},
  };
  for (const OpCase& c : cases) EXPECT_TRUE(holds_everywhere(c)) << c.name;
}

TEST(Optional, HoldsAValueOrNone) {
  const std::string none = "o = Optional<type: type_proto = float[1]>() ";
  const std::string both = "y = OptionalGetElement(o) y1 = OptionalHasElement(o)";
  const OpCase cases[] = {
      {"a tensor", 15, "o = Optional(x) " + both, {kFirst}, {kFirst, "bool {1}"}},
      {"a sequence",
       28,
       joined("o = Optional(s) p = Identity(o) t = OptionalGetElement(p)"),
       {kFirst, kSecond},
       {"float[3] {1,2,3}"}},
      {"none", 15, none + "y = OptionalHasElement(o)", {}, {"bool {0}"}},
      {"taking from none", 15, none + both, {}, {}, "the optional is empty"},
      {"a plain value", 18, "o = Identity(x) " + both, {kFirst}, {kFirst, "bool {1}"}},
      {"a plain value too early", 15, "o = Identity(x) " + both, {kFirst}, {}, "must be one of"},
      {"no input", 18, "y = OptionalHasElement()", {}, {"bool {0}"}},
  };
  for (const OpCase& c : cases) EXPECT_TRUE(holds_everywhere(c)) << c.name;
}

}  // namespace
}  // namespace nnferry
