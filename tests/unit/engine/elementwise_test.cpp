#include "support/fast_kernels.h"

namespace nnferry {
namespace {

TEST(FastElementwise, FunctionsOfOneElement) {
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

TEST(FastElementwise, EveryBroadcast) {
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

TEST(FastElementwise, IntegersAreExactAndWrapAround) {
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

TEST(FastElementwise, ATreeOfElementwiseNodesIsOneStep) {
  EXPECT_TRUE(runs_as("Exp+Neg+Mul+Sub+Relu", R"(
      (float[3,70] x, float[3,70] z, float[70] w) => (y) { a = Exp(x) b = Neg(z) c = Mul(a, b) d = Sub(c, w) y = Relu(d) })"));
  EXPECT_TRUE(runs_as("Exp Neg+Add", "(float[3,70] x) => (y) { a = Exp(x) b = Neg(a) y = Add(a, b) }"));
}

TEST(FastElementwise, ALongChainIsCut) {
  std::string body = "a0 = Neg(x) ";
  for (int i = 0; i < 70; ++i) body += "a" + std::to_string(i + 1) + " = Sub(a" + std::to_string(i) + ", z) ";
  EXPECT_TRUE(runs_fast(body + "y = Abs(a70)"));
}

TEST(FastElementwise, SiluJoinsAConvolution) {
  EXPECT_TRUE(runs_as("> Conv+Sigmoid+Mul <", R"(
      (float[1,3,4,4] x, float[4,3,1,1] w) => (y) { a = Conv(x, w) s = Sigmoid(a) y = Mul(s, a) })"));
}

}  // namespace
}  // namespace nnferry
