#include <gtest/gtest.h>

#include <string>

#include "ir/clone.h"
#include "simplify/simplify.h"
#include "support/rewrites.h"
#include "support/simplified.h"
#include "support/text_model.h"

namespace nnferry {
namespace {

// What is left of `nodes`, which make `b` from `a`, between an Exp and a Tanh.
std::string between(const std::string& nodes, const std::string& weights = "") {
  return simplified("g (float[N,3,4] x) => (float[?,?,?] y) " + (weights.empty() ? "" : "<" + weights + ">") +
                    " { a = Exp(x) " + nodes + " y = Tanh(b) }");
}

TEST(Simplify, KeepsQuantizedWeights) {
  const std::string weights = "int8[4] q = {2, 2, 2, 2}, float s = {0.5}";
  EXPECT_EQ(between("w = DequantizeLinear(q, s) b = Mul(a, w)", weights), "Exp DequantizeLinear Mul Tanh");
  EXPECT_EQ(simplified("g (float[4,4] x) => (float[4,4] y) <" + weights +
                       "> { w = DequantizeLinear(q, s) t = Transpose(x) u = Add(t, w) y = Transpose(u) }"),
            "DequantizeLinear Transpose Add Transpose");
}

TEST(Simplify, LetsNoInputOfABodyHideAWeightThatItNowUses) {
  Model original =
      model_from(R"(g (float[2] x) => (float[2] y) <int64 n = {3}, float w = {2}, float k = {2}> {
    a = Mul(x, w)
    y = Loop(n, "", a) <body = b (int64 i, bool c, float[2] w) => (bool d, float[2] u) {
      d = Identity(c)
      u = Mul(w, k)
    }>
  })",
                 17);
  Model result = clone(original);
  simplify::simplify_model(result);
  EXPECT_EQ(fault_of_rewrite(original, result), "");
  const Node& product = *result.graph->output(0)->producer()->subgraphs().front()->output(1)->producer();
  EXPECT_EQ(product.input(1)->name(), "w");
  EXPECT_NE(product.input(0)->name(), "w");
}

TEST(IdentitiesPass, RemovesWhatChangesNothing) {
  for (const char* node : {"b = Identity(a)", "b, mask = Dropout(a)", "b = Cast<to=1>(a)",
                           "b = Transpose<perm=[0,1,2]>(a)", "b = Concat<axis=1>(a)", "b = Split<axis=1>(a)",
                           "b = MaxPool<kernel_shape=[1]>(a)", "n = Neg(a) b = Neg(n)"}) {
    EXPECT_EQ(between(node), "Exp Tanh") << node;
  }
  EXPECT_EQ(between("b = Reshape(a, s)", "int64[3] s = {0,3,4}"), "Exp Tanh");
  EXPECT_EQ(between("b = Expand(a, s)", "int64[2] s = {1,4}"), "Exp Tanh");
  EXPECT_EQ(between("b = Tile(a, s)", "int64[3] s = {1,1,1}"), "Exp Tanh");
  EXPECT_EQ(between("b = Pad(a, s)", "int64[6] s = {0,0,0,0,0,0}"), "Exp Tanh");
  EXPECT_EQ(between("b = Slice(a, s, e, k)", "int64[1] s = {0}, int64[1] e = {9}, int64[1] k = {2}"),
            "Exp Tanh");
  EXPECT_EQ(between("b = Add(c, a)", "float[4] c = {0,0,0,0}"), "Exp Tanh");
  EXPECT_EQ(between("m = Mul(a, c) d = Div(m, c) b = Pow(d, c)", "float c = {1}"), "Exp Tanh");
  EXPECT_EQ(between("m = Mul(a, c) b = Mul(c, m)", "float[1] c = {-1}"), "Exp Tanh");
  EXPECT_EQ(between("b = Where(c, x, a)", "bool c = {0}"), "Exp Tanh");
}

TEST(IdentitiesPass, KeepsWhatOnlyLooksIdle) {
  EXPECT_EQ(between("b = Clip(a)"), "Exp Clip Tanh");
  EXPECT_EQ(between("b = Sub(c, a)", "float c = {0}"), "Exp Sub Tanh");
  EXPECT_EQ(between("b = Pad(a, s)", "int64[6] s = {0,0,1,0,0,-1}"), "Exp Pad Tanh");
  EXPECT_EQ(between("b = Slice(a, s, e, s, s)", "int64[1] s = {-1}, int64[1] e = {-9}"), "Exp Slice Tanh");
  EXPECT_EQ(between("b = Dropout(a, r, t)", "float r = {0.5}, bool t = {1}"), "Exp Dropout Tanh");
  EXPECT_EQ(simplified("g (float[1] x) => (float[2] y) <float[2] c = {0,0}> { y = Add(x, c) }"), "Add");
}

TEST(OutputsPass, RenamesOnlyWhatHasNoNameToKeep) {
  EXPECT_EQ(simplified("g (float[2] x) => (float[2] y) { a = Exp(x) y = Identity(a) }"), "Exp");
  EXPECT_EQ(simplified("g (float[2] x) => (float[2] y) { y = Identity(x) }"), "Identity");
  EXPECT_EQ(simplified("g (float[2] x) => (float[2] y, float[2] z) { y = Exp(x) z = Identity(y) }"),
            "Exp Identity");
}

TEST(OutputsPass, DropsUnusedIndices) {
  Model model = model_from("g (float[1,1,4] x) => (float[1,1,3] y) { y, i = MaxPool<kernel_shape=[2]>(x) }");
  simplify::simplify_model(model);
  EXPECT_EQ(value_named(model, "y").producer()->outputs().size(), 1U);
}

TEST(RepeatsPass, SharesOnlyEqualResults) {
  EXPECT_EQ(between("p = Add(a, x) q = Add(x, a) b = Mul(p, q)"), "Exp Add Mul Tanh");
  EXPECT_EQ(between("p = Sub(a, x) q = Sub(x, a) b = Mul(p, q)"), "Exp Sub Sub Mul Tanh");
  EXPECT_EQ(between("p = Elu<alpha=1.0>(x) q = Elu<alpha=2.0>(x) b = Sum(a, p, q)"), "Exp Elu Elu Sum Tanh");
  EXPECT_EQ(between("p = RandomUniformLike(a) q = RandomUniformLike(a) b = Sub(p, q)"),
            "Exp RandomUniformLike RandomUniformLike Sub Tanh");
}

TEST(RepeatsPass, SharesWithEnclosingGraphsButNotBetweenBranches) {
  Model model = model_from(R"(g (float[2] x, bool c) => (float[2] a, float[2] y) {
    a = Exp(x)
    y = If(c) <then_branch = t () => (float[2] p) { e = Exp(x) s = Sin(x) p = Sub(e, s) },
               else_branch = f () => (float[2] q) { u = Sin(x) q = Abs(u) }> })");
  simplify::simplify_model(model);
  EXPECT_EQ(operators_of(value_named(model, "p").graph()), "Sin Sub");
  EXPECT_EQ(operators_of(value_named(model, "q").graph()), "Sin Abs");
}

TEST(DuplicateWeightsPass, ComparesEveryByteOfThoseThatLookAlike) {
  const std::string nodes = "p = Gather(a, u) q = Gather(a, v) b = Sub(p, q)";
  const std::string first = "int64[12] u = {0,0,0,0,0,0,0,0,0,0,0,0}, ";
  EXPECT_EQ(between(nodes, first + "int64[12] v = {0,0,0,0,0,0,0,0,0,0,0,0}"), "Exp Gather Sub Tanh");
  EXPECT_EQ(between(nodes, first + "int64[12] v = {0,0,0,0,0,0,0,0,0,0,0,-1}"), "Exp Gather Gather Sub Tanh");
}

TEST(KnownBranchesPass, InlinesTheBranchThatRuns) {
  const std::string branches = R"(b = If(c) <then_branch = t () => (float[N,3,4] p) { p = Sin(a) },
                                             else_branch = f () => (float[N,3,4] q) { q = Cos(a) }>)";
  EXPECT_EQ(between(branches, "bool c = {1}"), "Exp Sin Tanh");
  EXPECT_EQ(between(branches, "bool c = {0}"), "Exp Cos Tanh");
}

TEST(KnownBranchesPass, DropsABranchThatMustFail) {
  Model model = model_from(R"(g (float[2,3] x, bool c) => (float[2,3] y) {
    y = If(c) <then_branch = t () => (float[2,3] p) { p = Sin(x) },
               else_branch = f () => (float[2,3] q) { q = MatMul(x, x) }> })");
  simplify::simplify_model(model);
  EXPECT_EQ(operators_of(*model.graph), "Sin");
}

TEST(SequencesPass, ResolvesThoseOfKnownLength) {
  EXPECT_EQ(between("e = SequenceEmpty() s = SequenceInsert(e, a) t = SequenceInsert(s, x, i) "
                    "b = ConcatFromSequence<axis=1>(t)",
                    "int64 i = {0}"),
            "Exp Concat Tanh");
  EXPECT_EQ(
      between("s = SequenceConstruct(x, a, x) t = SequenceErase(s) b = SequenceAt(t, i)", "int64 i = {-1}"),
      "Exp Tanh");
  EXPECT_EQ(between("s = SplitToSequence<axis=2>(a, n) b = SequenceAt(s, i)", "int64 n = {3}, int64 i = {1}"),
            "Exp Split Tanh");
  EXPECT_EQ(between("s = SplitToSequence(a) b = SequenceAt(s, i)", "int64 i = {0}"),
            "Exp SplitToSequence SequenceAt Tanh");
}

}  // namespace
}  // namespace nnferry
