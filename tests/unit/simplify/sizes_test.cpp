#include <gtest/gtest.h>

#include <string>

#include "support/simplified.h"
#include "support/text_model.h"

namespace nnferry {
namespace {

// `n` and `t` are the free sizes of x, as vectors.
std::string with_sizes(const std::string& output, const std::string& nodes) {
  return "g (float[N,T,6] x, float[T,1] z) => (" + output + R"( y)
    <int64[1] zero = {0}, int64[1] one = {1}, int64[1] two = {2}, int64[1] three = {3}, int64[1] six = {6},
     int64[1] back = {-1}, int64[1] first = {-9223372036854775807}> {
    s = Shape(x) n = Gather(s, zero) t = Gather(s, one) )" +
         nodes + "}";
}

TEST(ShapeOperandsPass, ReshapeCopiesAndLeavesOpen) {
  const std::string heads =
      with_sizes("float[N,T,2,3]", "c = Concat<axis=0>(n, t, two, three) y = Reshape(x, c)");
  for (const int opset : {7, 17}) EXPECT_EQ(simplified(heads, opset), "Reshape");
  EXPECT_EQ(
      simplified(with_sizes("float[R,6]", "m = Mul(n, t) c = Concat<axis=0>(m, six) y = Reshape(x, c)")),
      "Reshape");
}

TEST(ShapeOperandsPass, TwoMovedSizesStayComputed) {
  EXPECT_EQ(simplified(with_sizes("float[T,N,6]", "c = Concat<axis=0>(t, n, six) y = Reshape(x, c)")),
            "Shape Gather Reshape");
}

TEST(ShapeOperandsPass, AnEmptyBatchStaysPossible) {
  EXPECT_EQ(simplified(with_sizes("float[N,M,3]", "c = Concat<axis=0>(n, back, three) y = Reshape(x, c)")),
            "Reshape");
  const std::string left = simplified(
      with_sizes("float[N,M,3]", "m = Mul(t, two) c = Concat<axis=0>(n, m, three) y = Reshape(x, c)"));
  EXPECT_TRUE(left.ends_with("Concat Reshape")) << left;
}

TEST(ShapeOperandsPass, Expand) {
  EXPECT_EQ(simplified(with_sizes("float[N,T,6]", "e = Expand(x, s) y = Relu(e)")), "Relu");
  EXPECT_EQ(simplified(with_sizes("float[T,6]", "c = Concat<axis=0>(t, six) y = Expand(z, c)")),
            "Shape Expand")
      << "the T of z may be 1 where that of x is not";
  EXPECT_EQ(simplified(with_sizes(
                "float[1,T,6]", "r = ReduceMax<axes=[0,2]>(x) c = Concat<axis=0>(t, six) y = Expand(r, c)")),
            "ReduceMax Expand");
  EXPECT_EQ(simplified(with_sizes("float[N,T,6]", "y = Expand(z, s)")), "Shape Expand");
}

TEST(ShapeOperandsPass, Slice) {
  EXPECT_EQ(simplified(with_sizes("float[N,T,6]", "e = Slice(x, zero, t, one) y = Relu(e)")), "Relu");
  EXPECT_EQ(simplified(with_sizes("float[N,M,6]", "y = Slice(x, one, t, one)")), "Slice");
  EXPECT_EQ(simplified(with_sizes("float[N,M,6]", "y = Slice(x, zero, n, one)")), "Shape Slice");
  EXPECT_EQ(simplified(with_sizes("float[N,T,6]", "y = Slice(x, back, first, one, back)")), "Slice");
}

TEST(SizesPass, ReadsFromTheEarliestValue) {
  EXPECT_EQ(simplified(R"(g (float[N,4] x) => (float[N,4] y) {
    a = Exp(x) b = Relu(a) s = Shape(b) y = ConstantOfShape(s) })"),
            "Shape ConstantOfShape");
}

TEST(SizesPass, OneNodeWhereAChainStood) {
  const char* graph = R"(g (float[N,T,4] x) => (float[T] y) <int64 one = {1}, int64[1] axes = {0}> {
    s = Shape(x) t = Gather(s, one) u = Unsqueeze(t, axes) y = ConstantOfShape(u) })";
  EXPECT_EQ(simplified(graph, 13), "Shape Gather ConstantOfShape");
  EXPECT_EQ(simplified(graph, 15), "Shape ConstantOfShape");
}

TEST(SizesPass, SettlesWhereInputsShareSizes) {
  Model model = model_from(R"(g (float[N,T] a, float[N,T] b, float[N] c) => (float[N,T] y, float[N] z)
    <int64[1] zero = {0}> { s = Shape(b) n = Gather(s, zero) y = ConstantOfShape(s) z = ConstantOfShape(n) })");
  simplify::simplify_model(model);
  EXPECT_TRUE(simplify::simplify_model(model).empty());
}

TEST(SizesPass, UnnamedSizesAreNotTakenForEachOther) {
  EXPECT_EQ(simplified(R"(g (float[?] a, float[?] b) => (float[?] y, float[?] z) {
    s = Shape(a) t = Shape(b) y = ConstantOfShape(s) z = ConstantOfShape(t) })"),
            "Shape Shape ConstantOfShape ConstantOfShape");
}

}  // namespace
}  // namespace nnferry
