#include <gtest/gtest.h>

#include <initializer_list>
#include <string>

#include "support/simplified.h"

namespace nnferry {
namespace {

struct Chain {
  std::string input;
  std::string output;
  std::string body;
  std::string left;
  int opset = 17;
};

void expect_left(std::initializer_list<Chain> chains) {
  for (const Chain& chain : chains) {
    const std::string graph = "g (" + chain.input + " x) => (" + chain.output + " y) " + chain.body;
    EXPECT_EQ(simplified(graph, chain.opset), chain.left) << graph;
  }
}

TEST(ReshapesPass, MergesWhereOneNodeFitsEverySize) {
  expect_left({
      {"float[N,3,4]", "float[?,6]", "<int64[2] s = {-1,6}> { a = Flatten(x) y = Reshape(a, s) }", "Reshape"},
      {"float[N,3,1,1]", "float[N,3]", "{ a = Squeeze<axes=[3]>(x) y = Flatten(a) }", "Reshape", 9},
      {"float[N,M]", "float[1,N,M,1]", "{ a = Unsqueeze<axes=[0]>(x) y = Unsqueeze<axes=[3]>(a) }",
       "Unsqueeze", 11},
      {"float[1,N,1,M]", "float[N,M]", "{ a = Squeeze<axes=[0]>(x) y = Squeeze<axes=[1]>(a) }", "Squeeze", 7},
      {"float[2,3,4]", "float[6,2,2]", "<int64[3] s = {0,2,2}> { a = Flatten<axis=2>(x) y = Reshape(a, s) }",
       "Reshape"},
      {"float[N,1,4]", "float[N,4,1]", "{ y = Transpose<perm=[0,2,1]>(x) }", "Reshape"},
      {"float[N,1,M]", "float[N,M,1]", "{ y = Transpose<perm=[0,2,1]>(x) }", "Transpose"},
  });
}

TEST(UnitAxesPass, LetsTheNodeBeforeKeepOrDropItsAxis) {
  expect_left({
      {"float[N,3]", "float[N]", "<int64[1] i = {2}> { a = Gather<axis=1>(x, i) y = Squeeze<axes=[1]>(a) }",
       "Gather", 11},
      {"float[N,3]", "float[N,1]",
       "<int64[1] k = {1}> { a = ReduceSum<keepdims=0>(x, k) y = Unsqueeze(a, k) }", "ReduceSum"},
      {"float[N,3]", "float[1,N]", "{ a = ReduceMax<keepdims=0, axes=[1]>(x) y = Unsqueeze<axes=[0]>(a) }",
       "ReduceMax Unsqueeze", 11},
  });
}

TEST(ImpliedPass, DropsZeroStatesAndNeedlessExpands) {
  const std::string weights = "<float[1,1,1] w = {0.5}> { s = Shape(x) ";
  expect_left({
      {"float[1,N,1]", "float[1,N,1]",
       weights + "h = ConstantOfShape(s) all, y = RNN<hidden_size=1>(x, w, w, , , h) }", "RNN"},
      {"float[1,N,1]", "float[1,N,1]",
       weights + "h = Expand(w, s) all, y = RNN<hidden_size=1>(x, w, w, , , h) }", "Shape Expand RNN"},
      {"float[1,N,1]", "float[1,N,1]", weights + "e = Expand(w, s) y = Sub(x, e) }", "Sub"},
      {"float[1,N,1]", "float[1,N,1]", weights + "e = Expand(w, s) y = Sub(w, e) }", "Shape Expand Sub"},
  });
}

TEST(TransposesPass, MergesAndCancels) {
  const std::string there = "<float[3] c = {1,2,3}> { a = Transpose<perm=[0,2,1]>(x) ";
  expect_left({
      {"float[2,3,4]", "float[4,2,3]", there + "y = Transpose<perm=[1,0,2]>(a) }", "Transpose"},
      {"float[N,3,4]", "float[N,3,4]",
       there + "b = Sub(a, c) s = Sin(b) m = Mul(b, s) y = Transpose<perm=[0,2,1]>(m) }", "Sub Sin Mul"},
      {"float[N,3,4]", "float[N,3,4]",
       there + "r = Round(a) s = Softsign(r) b = Sign(s) y = Transpose<perm=[0,2,1]>(b) }",
       "Round Softsign Sign"},
      {"float[N,3,4]", "float[N,3,4]", there + "b = Softmax(a) y = Transpose<perm=[0,2,1]>(b) }",
       "Transpose Softmax Transpose"},
      {"float[3,3,3]", "float[3,3,3]", there + "b = Sub(a, x) y = Transpose<perm=[0,2,1]>(b) }",
       "Transpose Sub Transpose"},
  });
}

TEST(CastsPass, SkipsOnlyLosslessCasts) {
  expect_left({
      {"float[4]", "float[4]", "{ a = Cast<to=11>(x) b = Cast<to=1>(a) y = Abs(b) }", "Abs"},
      {"bool[4]", "float[4]", "{ a = Cast<to=7>(x) y = Cast<to=1>(a) }", "Cast"},
      {"float[4]", "float[4]", "{ a = Cast<to=10>(x) y = Cast<to=1>(a) }", "Cast Cast"},
      {"int32[4]", "int64[4]", "{ a = Cast<to=1>(x) y = Cast<to=7>(a) }", "Cast Cast"},
      {"int8[4]", "int64[4]", "{ a = Cast<to=12>(x) y = Cast<to=7>(a) }", "Cast Cast"},
  });
}

TEST(SlicesPass, MergesAndSplits) {
  const std::string numbers = R"(<int64[1] zero = {0}, int64[1] one = {1}, int64[1] two = {2},
      int64[1] back = {-1}, int64[1] five = {5}, int64[1] end = {9223372036854775807}>)";
  expect_left({
      {"float[2,12]", "float[2,4]",
       numbers + "{ a = Slice(x, five, end, one) y = Slice(a, one, five, back) }", "Slice"},
      {"float[2,N]", "float[2,?]",
       numbers + "{ a = Slice(x, one, end, one, two) y = Slice(a, one, end, one, two) }", "Slice"},
      {"float[2,N]", "float[2,?]", numbers + "{ a = Slice(x, one, five, one) y = Slice(a, back, end, one) }",
       "Slice Slice"},
      {"float[N,M]", "float[?,?]",
       "{ a = Slice<starts=[1], ends=[-1]>(x) y = Slice<starts=[-2], ends=[9], axes=[1]>(a) }", "Slice", 9},
      {"float[N,4]", "float[N,2]",
       numbers + "{ b = Slice(x, two, end, back) a = Slice(x, zero, two, one) y = Sub(a, b) }", "Split Sub"},
      {"float[N,3]", "float[N,2]",
       numbers + "{ b = Slice(x, one, end, one) a = Slice(x, zero, two, one) y = Sub(a, b) }",
       "Slice Slice Sub"},
  });
}

TEST(PadsPass, MergesEqualFillings) {
  expect_left({
      {"float[3]", "float[9]", "<int64[2] p = {1,2}, float v = {7}> { a = Pad(x, p, v) y = Pad(a, p, v) }",
       "Pad"},
      {"float[3]", "float[9]", "{ a = Pad<pads=[1,2], value=3.0>(x) y = Pad<pads=[2,1], value=3.0>(a) }",
       "Pad", 9},
      {"float[3]", "float[9]", "<int64[2] p = {1,2}, float v = {7}> { a = Pad(x, p, v) y = Pad(a, p) }",
       "Pad Pad"},
      {"float[3]", "float[3]", "{ a = Pad<pads=[-1,0]>(x) y = Pad<pads=[1,0]>(a) }", "Pad Pad", 9},
  });
}

TEST(PoolsPass, PoolsGloballyWhereTheWindowOverhangs) {
  expect_left({
      {"float[1,2,3,3]", "float[1,2,1,1]",
       "{ y = AveragePool<kernel_shape=[8,3], strides=[8,8], ceil_mode=1, count_include_pad=1>(x) }",
       "GlobalAveragePool"},
      {"float[1,2,3,3]", "float[1,2,1,1]",
       "{ y = MaxPool<kernel_shape=[8,2], strides=[8,8], ceil_mode=1>(x) }", "MaxPool"},
  });
}

TEST(ConcatsPass, MergesAlongOneAxis) {
  expect_left({
      {"float[N,2]", "float[N,6]", "{ e = Exp(x) a = Concat<axis=1>(x, e) y = Concat<axis=-1>(e, a) }",
       "Exp Concat"},
      {"float[2,2]", "float[4,4]", "{ a = Concat<axis=1>(x, x) y = Concat<axis=0>(a, a) }", "Concat Concat"},
      {"float[4]", "float[4]", "{ a, b = Split(x) c = Concat<axis=0>(a, b) y = Abs(c) }", "Abs"},
      {"float[4]", "float[4]", "{ a, b = Split(x) y = Concat<axis=0>(b, a) }", "Split Concat"},
  });
}

TEST(ClipsPass, MergesBounds) {
  expect_left({
      {"float[9]", "float[9]", "{ a = Relu(x) y = Relu(a) }", "Relu"},
      {"float[9]", "float[9]", "<float h = {0.5}> { a = Relu(x) y = Clip(a, , h) }", "Clip"},
      {"float[9]", "float[9]", "{ a = Clip<min=-2.0, max=-1.0>(x) y = Relu(a) }", "Clip", 9},
  });
}

}  // namespace
}  // namespace nnferry
