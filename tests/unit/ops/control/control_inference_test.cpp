// What inference keeps through branches, iterations and sequences, and what it must give up.
#include <fmt/core.h>
#include <gtest/gtest.h>

#include "support/text_model.h"

namespace nnferry {
namespace {

Model model_with(const std::string& nodes) {
  return model_from(R"(g (float[N,4] x, float[M,4] z, int64 k, bool c, seq(float[?]) ragged) => (y)
      <int64 three = {3}, int64 zero = {0}, int64 one = {1}, bool yes = {1}> {)" +
                    nodes + "}");
}

std::string fact_of(const Model& model, std::string_view name) {
  return value_named(model, name).fact.text();
}

std::string result_of(const std::string& nodes) { return fact_of(model_with(nodes), "y"); }

std::string choice(std::string_view condition, std::string_view if_true, std::string_view if_false) {
  return fmt::format(
      "If({}) <then_branch = t () => (a) {{ a = {} }}, else_branch = e () => (b) {{ b = {} }}>", condition,
      if_true, if_false);
}

TEST(IfInference, KeepsWhatThePossibleBranchesShare) {
  EXPECT_EQ(result_of("y = " + choice("c", "Neg(x)", "Neg(z)")), "float[?,4]");
  EXPECT_EQ(result_of("y = " + choice("yes", "Neg(x)", "Neg(z)")), "float[N,4]");
  EXPECT_EQ(result_of("y = " + choice("c", "MatMul(x, three)", "Neg(z)")), "float[M,4]");
  EXPECT_EQ(result_of("y = " + choice("c", "SequenceEmpty()", "SequenceConstruct(z)")), "seq(float[M,4])");
  EXPECT_EQ(result_of("s = " + choice("c", "Shape(x)", "Shape(z)") + "y = ConstantOfShape(s)"), "float[?,4]");
}

TEST(LoopInference, AStableShapeSurvives) {
  const Model model =
      model_with(R"(y, history = Loop(three, yes, x) <body = b (i, go, v) => (again, w, seen) {
      again = Identity(go) w = Add(v, v) seen = Identity(w) }>)");
  EXPECT_EQ(fact_of(model, "y"), "float[N,4]");
  EXPECT_EQ(fact_of(model, "history"), "float[3,N,4]");
}

TEST(LoopInference, ACountHoldsOnlyIfNothingStopsTheLoop) {
  EXPECT_EQ(result_of("y = Loop(three, yes) <body = b (i, go) => (c, x) {}>"), "float[?,N,4]");
  EXPECT_EQ(result_of("y = Loop(three, c) <body = b (i, go) => (go, x) {}>"), "float[?,N,4]");
  EXPECT_EQ(result_of("y = Loop(zero, c) <body = b (i, go) => (c, x) {}>"), "float[0,N,4]");
}

TEST(LoopInference, SteadyGrowthIsSummedAndTheBodyHoldsForEveryIteration) {
  const Model model =
      model_with("y = Loop(three, yes, x) <body = b (i, go, v) => (go, w) { w = Concat<axis=0>(v, z) }>");
  EXPECT_EQ(value_named(model, "y").fact.shape, (Shape{Dim::symbol("N") + 3 * Dim::symbol("M"), 4}));
  EXPECT_EQ(fact_of(model, "w"), "float[?,4]");
  EXPECT_EQ(
      result_of("y = Loop(three, yes, x) <body = b (i, go, v) => (go, w) { w = Concat<axis=0>(v, v) }>"),
      "float[?,4]");
}

TEST(LoopInference, AChangeThatArrivesLateIsFound) {
  EXPECT_EQ(result_of(R"(y, y1, y2, y3, y4, y5, y6 = Loop(k, yes, x, x, x, x, x, x, x)
      <body = b (i, go, v, v1, v2, v3, v4, v5, v6) => (go, v1, v2, v3, v4, v5, v6, z) {}>)"),
            "float[...]");
}

TEST(LoopInference, ACarriedConstantDoesNotStayOne) {
  const Model model =
      model_with("y = Loop(k, yes, zero) <body = b (i, go, v) => (go, w) { w = Add(v, one) }>");
  EXPECT_FALSE(value_named(model, "w").fact.constant);
  EXPECT_FALSE(value_named(model, "y").fact.constant);
}

// Each level changes its loop-carried value, so inferring every body twice would take exponential time.
TEST(LoopInference, DeepNestingEnds) {
  std::string nodes = "w40 = Concat<axis=0>(v40, v40)";
  for (int level = 39; level >= 0; --level) {
    nodes = fmt::format("w{0} = Loop(k, yes, x) <body = b (i{1}, go{1}, v{1}) => (go{1}, w{1}) {{ {2} }}>",
                        level, level + 1, nodes);
  }
  EXPECT_EQ(value_named(model_with(nodes + "y = Neg(w0)"), "y").fact.dtype, DType::kFloat);
}

TEST(SequenceInference, TracksEachItem) {
  const std::string pair = "e = SequenceEmpty() f = SequenceInsert(e, x) s = SequenceInsert(f, z) ";
  EXPECT_EQ(result_of(pair + "y = SequenceAt(s, one)"), "float[M,4]");
  EXPECT_EQ(result_of(pair + "y = SequenceAt(s, k)"), "float[?,4]");
  EXPECT_EQ(result_of(pair + "y = ConcatFromSequence<axis=0>(s)"), "float[M+N,4]");
  EXPECT_EQ(result_of(pair + "t = SequenceInsert(f, x) y = ConcatFromSequence<axis=0, new_axis=1>(t)"),
            "float[2,N,4]");
  EXPECT_EQ(result_of("s = SplitToSequence(x) y = ConcatFromSequence<axis=0>(s)"), "float[N,4]");

  const Model mapped = model_with(
      pair + "t = SequenceMap(s) <body = b (p) => (q) { q = Transpose(p) }> y = SequenceAt(t, zero)");
  EXPECT_EQ(fact_of(mapped, "y"), "float[4,N]");
  EXPECT_EQ(fact_of(mapped, "q"), "float[4,?]");
}

TEST(SequenceInference, ItemsDoNotShareTheirUnknowns) {
  const Model model = model_with("y = SequenceAt(ragged, zero) other = SequenceAt(ragged, one)");
  EXPECT_NE(value_named(model, "y").fact.shape, value_named(model, "other").fact.shape);
}

TEST(SequenceInference, ANameInADeclaredItemIsNoOneSize) {
  const Model model =
      model_from("g (seq(float[N,2]) s, float[N] x, int64 k) => (y) { y = SequenceAt(s, k) }");
  EXPECT_EQ(fact_of(model, "y"), "float[?,2]");
}

}  // namespace
}  // namespace nnferry
