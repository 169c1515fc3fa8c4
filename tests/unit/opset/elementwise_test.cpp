#include <gtest/gtest.h>

#include <string>

#include "support/op_case.h"

namespace nnferry {
namespace {

// clang-format off
TEST(ElementwiseSteps, ReachEveryTarget) {
  const OpCase cases[] = {
      {"broadcast from an axis", 1, "y = Add<broadcast=1, axis=0, consumed_inputs=[0,0]>(x, x1)",
       {"float[2,2] {1,2,3,4}", "float[2] {10,20}"}, {"float[2,2] {11,12,23,24}"}},
      {"slope by channel", 6, "y = PRelu(x, x1)",
       {"float[1,2,2] {-1,2,-3,-4}", "float[2] {2,3}"}, {"float[1,2,2] {-2,2,-9,-12}"}},
      // The later default gives 1101739, which only an integer tells apart.
      {"old Selu default", 1, "t = Selu(x) y = Cast<to=\"INT32\">(t)", {"float[1] {1048576}"}, {"int32[1] {1101738}"}},
      {"cast by name", 1, "y = Cast<to=\"INT32\">(x)", {"float[1] {2.5}"}, {"int32[1] {2}"}},
      {"crossed bounds", 13, "y = Clip(x, x1, x2)",
       {"float[2] {-5,5}", "float {2}", "float {1}"}, {"float[2] {1,1}"}},
      {"int64 bound", 13, "y = Clip(x, x1)",
       {"int64[2] {9007199254740992,9007199254740995}", "int64 {9007199254740993}"},
       {"int64[2] {9007199254740993,9007199254740995}"}},
      {"int64 power", 15, "y = Pow(x, x1)",
       {"int64[2] {3,-2}", "int64[2] {39,0}"}, {"int64[2] {4052555153018976267,1}"}},
      {"broadcast mean", 13, "y = Mean(x, x1)", {"float[2] {1,3}", "float {5}"}, {"float[2] {3,4}"}},
      {"no axes", 18, "y = ReduceSumSquare<noop_with_empty_axes=1>(x)", {"float[2] {-2,3}"}, {"float[2] {4,9}"}},
      {"no bools", 20, "y = ReduceMax(x)", {"bool[0] {}"}, {"bool[1] {0}"}},
      {"no bytes", 12, "y = ReduceMin(x)", {"int8[0] {}"}, {"int8[1] {127}"}},
      {"Gemm of a vector", 29, "y = Gemm<transB=1, alpha=2.0>(x, x1)",
       {"float[2] {1,2}", "float[1,2] {3,4}"}, {"float[1] {22}"}},
      {"integer product", 13, "y = MatMul(x, x1)",
       {"int32[1,2] {1,2}", "int32[2,2,1] {3,4,5,6}"}, {"int32[2,1,1] {11,17}"}},
      {"mask", 13, "y, y1 = Dropout(x)", {"float[2] {1,2}"}, {"float[2] {1,2}", "bool[2] {1,1}"}},
      {"retired", 1, "y = ImageScaler<scale=2.0, bias=[1.0,2.0]>(x)",
       {"float[1,2,1,1] {3,4}"}, {"float[1,2,1,1] {7,10}"}},
      {"forerunner", 1, "y = ThresholdedRelu<alpha=2.0>(x)", {"float[2] {2,3}"}, {"float[2] {0,3}"}},
  };
  for (const OpCase& c : cases) {
    for (const int target : {7, 11, 18}) EXPECT_TRUE(moves_to(c, {target})) << c.name;
  }
}

TEST(ElementwiseDecompositions, ReplaceExcludedOperators) {
  const std::string x = "float[2] {-1,2}";
  const OpCase cases[] = {
      {"Abs", 18, "y = Abs(x)", {x}, {"float[2] {1,2}"}},
      {"Clip", 18, "y = Clip(x, x1)", {x, "float {0}"}, {"float[2] {0,2}"}},
      {"Elu", 18, "y = Elu<alpha=2.0>(x)", {x}, {"float[2] {-1.2642411,2}"}},
      {"Gemm", 18, "y = Gemm<transA=1, beta=2.0>(x, x, x1)", {"float[2,1] {1,2}", "float {3}"}, {"float[1,1] {11}"}},
      {"HardSigmoid", 18, "y = HardSigmoid(x)", {x}, {"float[2] {0.3,0.9}"}},
      {"LeakyRelu", 18, "y = LeakyRelu<alpha=0.5>(x)", {x}, {"float[2] {-0.5,2}"}},
      {"LogSoftmax", 11, "y = LogSoftmax<axis=0>(x)", {x}, {"float[2] {-3.0485874,-0.04858735}"}},
      {"Max", 18, "y = Max(x, x1)", {x, "float {1}"}, {"float[2] {1,2}"}},
      {"Pow", 18, "two = Constant<value_float=-2.0>() y = Pow(x, two)", {x}, {"float[2] {1,0.25}"}},
      {"PRelu", 18, "y = PRelu(x, x1)", {x, "float[1] {3}"}, {"float[2] {-3,2}"}},
      {"Reciprocal", 18, "y = Reciprocal(x)", {x}, {"float[2] {-1,0.5}"}},
      {"ReduceL1", 11, "y = ReduceL1<axes=[-1]>(x)", {x}, {"float[1] {3}"}},
      {"ReduceL2", 18, "y = ReduceL2(x)", {"float[2] {3,4}"}, {"float[1] {5}"}},
      {"ReduceLogSum", 18, "y = ReduceLogSum(x)", {x}, {"float[1] {0}"}},
      {"ReduceLogSumExp", 18, "y = ReduceLogSumExp<keepdims=0>(x)", {"float[2] {1000,1000}"}, {"float {1000.69315}"}},
      {"ReduceMean", 13, "y = ReduceMean<axes=[0]>(x)", {x}, {"float[1] {0.5}"}},
      {"ReduceMean", 18, "y = ReduceMean(x)", {x}, {"float[1] {0.5}"}},
      {"ReduceMin", 18, "y = ReduceMin(x)", {x}, {"float[1] {-1}"}},
      {"Relu", 18, "y = Relu(x)", {x}, {"float[2] {0,2}"}},
      {"Selu", 18, "y = Selu(x)", {x}, {"float[2] {-1.1113307,2.101402}"}},
      {"Sigmoid", 18, "y = Sigmoid(x)", {x}, {"float[2] {0.26894142,0.88079708}"}},
      {"Softmax", 18, "y = Softmax(x)", {x}, {"float[2] {0.04742587,0.95257413}"}},
      {"Softplus", 18, "y = Softplus(x)", {"float[2] {-1,200}"}, {"float[2] {0.31326169,200}"}},
      {"Softsign", 18, "y = Softsign(x)", {x}, {"float[2] {-0.5,0.6666667}"}},
      {"Sub", 18, "y = Sub(x, x1)", {x, "float {1}"}, {"float[2] {-2,1}"}},
      {"Sum", 18, "y = Sum(x, x, x)", {x}, {"float[2] {-3,6}"}},
  };
  for (const OpCase& c : cases) {
    for (const int target : {9, 18}) EXPECT_TRUE(moves_to(c, {target, {c.name}}, Inputs::kSymbolic)) << c.name;
  }
}

TEST(ElementwiseDecompositions, ReplaceFusedOperators) {
  const OpCase cases[] = {
      {"Gelu", 17, "y = com.microsoft.Gelu(x)", {"float[1] {1}"}, {"float[1] {0.84134475}"}},
      {"BiasGelu", 17, "y = com.microsoft.BiasGelu(x, x)", {"float[1] {0.5}"}, {"float[1] {0.84134475}"}},
      {"FastGelu", 17, "y = com.microsoft.FastGelu(x)", {"float[1] {1}"}, {"float[1] {0.84119199}"}},
      {"QuickGelu", 17, "y = com.microsoft.QuickGelu(x)", {"float[1] {1}"}, {"float[1] {0.84579577}"}},
      {"FusedMatMul", 17, "y = com.microsoft.FusedMatMul<transA=1, alpha=2.0>(x, x)",
       {"float[2,1] {1,2}"}, {"float[1,1] {10}"}},
      {"FusedGemm", 17, "y = com.microsoft.FusedGemm<activation=\"LeakyRelu\", activation_alpha=0.5>(x, x, x1)",
       {"float[1,1] {2}", "float[1] {-10}"}, {"float[1,1] {-3}"}},
  };
  for (const OpCase& c : cases) EXPECT_TRUE(moves_to(c, {11, {"com.microsoft"}}, Inputs::kSymbolic)) << c.name;
}
// clang-format on

}  // namespace
}  // namespace nnferry
