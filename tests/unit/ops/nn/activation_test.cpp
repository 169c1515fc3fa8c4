#include "support/op_case.h"

namespace nnferry {
namespace {

TEST(Unary, FollowsItsFormula) {
  const OpCase cases[] = {
      {"half to even", 11, "y = Round(x)", {"float[4] {0.5,1.5,2.5,-2.5}"}, {"float[4] {0,2,2,-2}"}},
      {"exact integers",
       14,
       "y = Abs(x) y1 = Neg(x)",
       {"int64 {-9007199254740993}"},
       {"int64 {9007199254740993}", "int64 {9007199254740993}"}},
      {"sign", 13, "y = Sign(x)", {"int32[3] {-5,0,7}"}, {"int32[3] {-1,0,1}"}},
      {"relu keeps NaN", 14, "y = Relu(x)", {"float[3] {-1,2,nan}"}, {"float[3] {0,2,nan}"}},
      {"sigmoid far out", 13, "y = Sigmoid(x)", {"float[3] {-1000,1,1000}"}, {"float[3] {0,0.731059,1}"}},
      {"softplus far out",
       13,
       "y = Softplus(x)",
       {"float[3] {-1000,0,1000}"},
       {"float[3] {0,0.693147,1000}"}},
      {"mish", 18, "y = Mish(x)", {"float[3] {-2,0.5,3}"}, {"float[3] {-0.252501,0.375245,2.986535}"}},
      {"hard swish", 14, "y = HardSwish(x)", {"float[3] {-2,0.5,3}"}, {"float[3] {-0.333333,0.291667,3}"}},
      {"NaN", 13, "y = IsNaN(x)", {"float[2] {nan,inf}"}, {"bool[2] {1,0}"}},
      {"empty", 13, "y = Tanh(x)", {"float[0] {}"}, {"float[0] {}"}},
  };
  for (const OpCase& c : cases) EXPECT_TRUE(holds_everywhere(c)) << c.name;
}

TEST(Activation, TakesItsParameters) {
  const OpCase cases[] = {
      {"leaky", 16, "y = LeakyRelu(x)", {"float[3] {-2,0.5,3}"}, {"float[3] {-0.02,0.5,3}"}},
      {"elu", 13, "y = Elu<alpha=2.0>(x)", {"float[3] {-2,0.5,3}"}, {"float[3] {-1.729329,0.5,3}"}},
      {"celu", 13, "y = Celu<alpha=2.0>(x)", {"float[3] {-2,0.5,3}"}, {"float[3] {-1.264241,0.5,3}"}},
      {"selu", 13, "y = Selu(x)", {"float[3] {-2,0.5,3}"}, {"float[3] {-1.520167,0.525351,3.152103}"}},
      {"hard sigmoid", 13, "y = HardSigmoid(x)", {"float[3] {-2,0.5,3}"}, {"float[3] {0.1,0.6,1}"}},
      {"threshold", 13, "y = ThresholdedRelu<alpha=0.5>(x)", {"float[3] {-2,0.5,3}"}, {"float[3] {0,0,3}"}},
      {"shrink", 13, "y = Shrink<bias=1.0>(x)", {"float[3] {-2,0.5,3}"}, {"float[3] {-1,0,2}"}},
      {"gelu", 20, "y = Gelu(x)", {"float {-2}"}, {"float {-0.0455003}"}},
      {"gelu by tanh", 20, R"(y = Gelu<approximate="tanh">(x))", {"float {-2}"}, {"float {-0.0454023}"}},
      {"unknown gelu", 20, R"(y = Gelu<approximate="fast">(x))", {"float {1}"}, {}, "none of"},
      {"swish", 24, "y = Swish<alpha=2.0>(x)", {"float {0.5}"}, {"float {0.365529}"}},
      {"gated", 28, "y = SwiGLU<alpha=2.0>(x, x1)", {"float {0.5}", "float {10}"}, {"float {3.65529}"}},
      {"one infinity",
       20,
       "y = IsInf<detect_negative=0>(x)",
       {"float[3] {-inf,inf,nan}"},
       {"bool[3] {0,1,0}"}},
  };
  for (const OpCase& c : cases) EXPECT_TRUE(holds_everywhere(c)) << c.name;
}

TEST(Activation, PReluAndClipChangeWithTheVersion) {
  const OpCase cases[] = {
      {"slope by channel",
       6,
       "y = PRelu(x, x1)",
       {"float[1,2,2] {-1,-1,-1,1}", "float[2] {2,3}"},
       {"float[1,2,2] {-2,-2,-3,1}"}},
      {"slope by last axis",
       9,
       "y = PRelu(x, x1)",
       {"float[1,2,2] {-1,-1,-1,1}", "float[2] {2,3}"},
       {"float[1,2,2] {-2,-3,-2,1}"}},
      {"attributes", 6, "y = Clip<min=0.0>(x)", {"float[3] {-1,1,inf}"}, {"float[3] {0,1,3.4028235e38}"}},
      {"upper bound only",
       13,
       "y = Clip(x, , x1)",
       {"float[3] {-2,0.5,3}", "float {1}"},
       {"float[3] {-2,0.5,1}"}},
      {"crossed bounds",
       13,
       "y = Clip(x, x1, x2)",
       {"int32[2] {0,9}", "int32 {5}", "int32 {3}"},
       {"int32[2] {3,3}"}},
      {"two bounds in one",
       13,
       "y = Clip(x, x1)",
       {"float[3] {-2,0.5,3}", "float[2] {0,1}"},
       {},
       "single value"},
  };
  for (const OpCase& c : cases) EXPECT_TRUE(holds_everywhere(c)) << c.name;
}

}  // namespace
}  // namespace nnferry
