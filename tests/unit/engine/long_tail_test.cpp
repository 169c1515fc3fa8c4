#include <algorithm>
#include <cmath>

#include "kernels/simd/instruction_set.h"
#include "support/agreement.h"

namespace nnferry {
namespace {

// `body` makes y from x, which is tried as it is fed and as a pooling leaves it: channels-last. Its sizes
// fill no vector. With `special`, x holds NaN, infinities and zeros.
testing::AssertionResult runs_fast(const std::string& body, bool special = false, int opset = 20) {
  for (const std::string first : {"Identity", "MaxPool<kernel_shape=[1,1]>"}) {
    const auto model = seeded_model(
        "(float[2,20,6,14] fed, float[20,1,1] wc, float[14] wx, float[2,1,6,1] b, float[2,20,6,14] z, "
        "float[20] ws, "
        "float[20] wb) => (y) { x = " +
            first + "(fed) " + body + "}",
        opset);
    Feeds feeds = seeded_feeds(*model);
    if (special) {
      std::vector<float> values = seeded({2, 20, 6, 14}).as<float>().copy();
      const float specials[] = {NAN, INFINITY, -INFINITY, 0, -0.0F, 0.5F, -2.5F, 1e-40F};
      for (size_t i = 0; i < std::size(specials); ++i) values[i * 419] = specials[i];
      feeds[0] = {"fed", Tensor::of({2, 20, 6, 14}, values)};
    }
    const Session session(model);
    const std::string steps = steps_of(session, feeds);
    if (steps.find('[') != std::string::npos)
      return testing::AssertionFailure() << body << " runs as " << steps;
    for (const std::string& set : kernels::instruction_sets()) {
      const kernels::ScopedInstructionSet scope(set);
      testing::AssertionResult result = agrees(Session(model), *model, feeds);
      if (!result) return result << " in " << body << " after " << first << " on " << set;
    }
  }
  return testing::AssertionSuccess();
}

std::string ints(const std::string& name, const std::string& values) {
  return name + " = Constant<value_ints=[" + values + "]>() ";
}

TEST(LongTail, FunctionsOfOneElement) {
  for (const std::string op : {"Abs",         "Ceil",       "Cos",
                               "Elu",         "Erf",        "Exp",
                               "Floor",       "Gelu",       "Gelu<approximate=\"tanh\">",
                               "HardSigmoid", "HardSwish",  "IsNaN",
                               "LeakyRelu",   "Log",        "Mish",
                               "Neg",         "Round",      "Selu",
                               "Sigmoid",     "Sign",       "Sin",
                               "Softplus",    "Softsign",   "Sqrt",
                               "Tanh",        "Cast<to=9>", "Cast<to=1>"}) {
    EXPECT_TRUE(runs_fast("y = " + op + "(x)", true));
  }
  EXPECT_TRUE(runs_fast("y = Reciprocal(x)"));
  for (const std::string exponent : {"1.0", "2.0", "3.0", "-1.0", "0.5", "-0.5", "1.7", "0.0"}) {
    EXPECT_TRUE(runs_fast("e = Constant<value_float=" + exponent + ">() y = Pow(x, e)", exponent[0] != '-'));
  }
}

TEST(LongTail, EveryBroadcast) {
  for (const std::string op : {"Add", "Sub", "Mul", "Div", "Min", "Max", "Equal", "Greater", "LessOrEqual"}) {
    for (const std::string inputs : {"(x, wc)", "(wx, x)", "(x, b)", "(z, x)", "(b, wc)"}) {
      EXPECT_TRUE(runs_fast("y = " + op + inputs, true));
    }
  }
  EXPECT_TRUE(runs_fast("y = PRelu(x, wx)", true));
  EXPECT_TRUE(runs_fast("y = Sum(x, wx, b, z)"));
  EXPECT_TRUE(
      runs_fast("p = Less(x, wc) q = Less(b, wx) r = Xor(p, q) s = Not(q) t = Or(r, s) u = And(t, p) y = "
                "Where(u, x, z)"));
  EXPECT_TRUE(
      runs_fast("i = ArgMax<axis=1>(x) k = Constant<value_int=3>() e = Less(i, k) y = Cast<to=1>(e)"));
}

TEST(LongTail, IntegersAreExactAndWrapAround) {
  const std::string operands =
      "i = ArgMax<axis=1>(x) j = ArgMin<axis=3>(z) k = Constant<value_int=4611686018427387905>() m = Mul(i, "
      "k) n = Add(j, k) ";
  for (const std::string op : {"Add", "Sub", "Mul", "Min", "Max", "Equal", "Less", "GreaterOrEqual"}) {
    EXPECT_TRUE(runs_fast(operands + "y = " + op + "(m, n)"));
  }
  EXPECT_TRUE(runs_fast(operands + "a = Abs(m) g = Neg(n) c = Greater(m, n) y = Where(c, a, g)"));
  EXPECT_TRUE(runs_fast(operands + "s = Sub(m, n) y = Cast<to=6>(s)"));
  EXPECT_TRUE(runs_fast(operands + "s = Sub(i, j) y = Cast<to=9>(s)"));
}

TEST(LongTail, ATreeOfElementwiseNodesIsOneStep) {
  EXPECT_TRUE(runs_as("Exp+Neg+Mul+Sub+Relu", R"(
      (float[3,70] x, float[3,70] z, float[70] w) => (y) { a = Exp(x) b = Neg(z) c = Mul(a, b) d = Sub(c, w) y = Relu(d) })"));
  EXPECT_TRUE(runs_as("Exp Neg+Add", "(float[3,70] x) => (y) { a = Exp(x) b = Neg(a) y = Add(a, b) }"));
}

TEST(LongTail, ALongChainIsCut) {
  std::string body = "a0 = Neg(x) ";
  for (int i = 0; i < 70; ++i) body += "a" + std::to_string(i + 1) + " = Sub(a" + std::to_string(i) + ", z) ";
  EXPECT_TRUE(runs_fast(body + "y = Abs(a70)"));
}

TEST(LongTail, SiluJoinsAConvolution) {
  EXPECT_TRUE(runs_as("> Conv+Sigmoid+Mul <", R"(
      (float[1,3,4,4] x, float[4,3,1,1] w) => (y) { a = Conv(x, w) s = Sigmoid(a) y = Mul(s, a) })"));
}

TEST(LongTail, TransposesAroundAConvolutionAreFree) {
  EXPECT_TRUE(runs_as("Conv", R"(
      (float[2,4,5,3] x, float[4,3,1,1] w) => (y) {
        a = Transpose<perm=[0,3,1,2]>(x)
        b = Conv(a, w)
        y = Transpose<perm=[0,2,3,1]>(b)
      })"));
}

TEST(LongTail, AChannelShuffleIsOneCopy) {
  EXPECT_TRUE(runs_as("> Conv Reshape Conv <", R"(
      (float[1,6,4,5] x, float[6,6,1,1] w) => (y) <int64[5] split = {1,2,3,4,5}, int64[4] whole = {1,6,4,5}> {
        a = Conv(x, w)
        b = Reshape(a, split)
        c = Transpose<perm=[0,2,1,3,4]>(b)
        d = Reshape(c, whole)
        y = Conv(d, w)
      })"));
}

TEST(LongTail, Views) {
  Ints order = {0, 1, 2, 3};
  do {
    const std::string turn = "t = Transpose<perm=" + to_string(order) + ">(x) ";
    EXPECT_TRUE(runs_fast(turn + ints("s", "7,-1,3") + "r = Reshape(t, s) y = Transpose(r)"));
    EXPECT_TRUE(runs_fast(turn + ints("s", "2,-1,4") + ints("i", "1,-2") + ints("e", "9,-99") +
                          ints("a", "1,2") + ints("d", "3,-2") +
                          "r = Reshape(t, s) y = Slice(r, i, e, a, d)"));
  } while (std::ranges::next_permutation(order).found);
  for (const std::string& body : std::vector<std::string>{
           "y = DepthToSpace<blocksize=2>(x)", "y = DepthToSpace<blocksize=2, mode=\"CRD\">(x)",
           "y = SpaceToDepth<blocksize=2>(x)", ints("r", "1,2,1,3") + "y = Tile(x, r)",
           ints("s", "3,2,20,6,14") + "y = Expand(b, s)",
           "p, q = Split<axis=1, num_outputs=2>(x) y = Sub(q, p)",
           "p, q, y = Split<axis=-1, num_outputs=3>(x)",
           "i = Constant<value_int=-2>() y = Gather<axis=2>(x, i)",
           "p = Less(x, z) y = Transpose<perm=[3,0,2,1]>(p)", "p = ArgMin(x) y = Transpose(p)"}) {
    EXPECT_TRUE(runs_fast(body));
  }
}

TEST(LongTail, Selections) {
  for (const std::string axis : {"0", "1", "2", "-1"}) {
    EXPECT_TRUE(runs_fast("y = Concat<axis=" + axis + ">(x, z, x)"));
    EXPECT_TRUE(runs_fast("p = ArgMax<axis=" + axis + ">(x) q = ArgMin<axis=" + axis +
                          ">(z) y = Concat<axis=" + axis + ">(p, q)"));
    EXPECT_TRUE(runs_fast(ints("i", "1,0,1,-1,-2") + "y = Gather<axis=" + axis + ">(x, i)"));
    EXPECT_TRUE(runs_fast("i = ArgMax<keepdims=0>(b) y = Gather<axis=" + axis + ">(x, i)"));
  }
  for (const std::string mode : {"constant", "reflect", "edge", "wrap"}) {
    EXPECT_TRUE(runs_fast(ints("p", "0,1,-2,3,1,-3,5,0") + "k = Constant<value_float=7.0>() y = Pad<mode=\"" +
                          mode + "\">(x, p, k)"));
  }
  EXPECT_TRUE(runs_fast("i = Constant<value=int64[2,1] {-1,0}>() y = ScatterND(x, i, z)"));
}

TEST(LongTail, PadsWithTheWidestElements) {
  const auto model = seeded_model(R"(
      (complex128[1] x) => (y) <int64[2] pads = {1,0}, complex128 filler = {3,4}> { y = Pad(x, pads, filler) })");
  const auto complex = [](const std::vector<double>& parts) {
    return Tensor::from_bytes(DType::kComplex128, {std::ssize(parts) / 2}, Bytes::adopt(parts));
  };
  EXPECT_TRUE(identical(Session(model).run({{"x", complex({1, 2})}}).at(0).tensor(), complex({3, 4, 1, 2})));
}

TEST(LongTail, KeepsNoFilterThatIsFarLargerThanItsImage) {
  EXPECT_TRUE(runs_as("[LRN]", "(float[1,20000,1] x) => (y) { y = LRN<size=63>(x) }"));
}

TEST(LongTail, Reductions) {
  for (const std::string op : {"Sum", "Mean", "Max", "Min", "L1", "L2", "SumSquare"}) {
    for (const std::string axes : {"1", "2,3", "-1", "0,2", "0,1,2,3"}) {
      EXPECT_TRUE(runs_fast(ints("a", axes) + "y = Reduce" + op + "<keepdims=0>(x, a)", axes.size() < 4));
    }
  }
  for (const std::string op : {"ArgMax", "ArgMin"}) {
    for (const std::string attributes :
         {"axis=1", "axis=3, select_last_index=1", "axis=1, select_last_index=1, keepdims=0"}) {
      EXPECT_TRUE(runs_fast("r = Round(x) y = " + op + "<" + attributes + ">(r)", true));
    }
  }
}

TEST(LongTail, Images) {
  for (const std::string mode : {"nearest", "linear", "cubic"}) {
    for (const std::string scales : {"1.0,1.0,2.0,2.0", "1.0,0.5,1.7,0.6", "1.0,1.0,1.0,1.0"}) {
      EXPECT_TRUE(runs_fast(
          "s = Constant<value_floats=[" + scales + "]>() y = Resize<mode=\"" + mode + "\">(x, , s)", true));
    }
  }
  EXPECT_TRUE(runs_fast("n = InstanceNormalization(x, ws, wb) a = Add(n, z) y = Relu(a)", true));
  EXPECT_TRUE(runs_fast(
      "k = Constant<value_float=1000.0>() a = Floor(x) s = Add(a, k) y = InstanceNormalization(s, ws, wb)"));
  EXPECT_TRUE(runs_fast("y = GroupNormalization<num_groups=4>(x, ws, wb)", false, 21));
  EXPECT_TRUE(runs_fast("y = LRN<size=4, alpha=0.5>(x)", true));
  for (const std::string op :
       {"MaxPool<", "AveragePool<", "AveragePool<count_include_pad=1, ceil_mode=1, "}) {
    EXPECT_TRUE(runs_fast(ints("s", "2,4,5,6,14") + "v = Reshape(x, s) y = " + op +
                              "kernel_shape=[2,3,3], strides=[2,1,2], pads=[1,1,0,0,1,1]>(v)",
                          true));
  }
}

}  // namespace
}  // namespace nnferry
