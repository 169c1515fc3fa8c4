#include <gtest/gtest.h>

#include "support/op_case.h"

namespace nnferry {
namespace {

const std::string kDomain = "ai.onnx.preview.training.";

TEST(Optimizers, TakeOneStep) {
  const auto inputs = [](const std::string& step) {
    return std::vector<std::string>{"float {0.5}", "int64 {" + step + "}", "float[1] {1}", "float[1] {2}",
                                    "float[1] {16}"};
  };
  const auto step = [](const std::string& op) { return "y, y1 = " + kDomain + op + "(x, x1, x2, x3, x4)"; };
  const std::string momentum = "Momentum<alpha=0.5, beta=0.25, norm_coefficient=0.0, mode=";
  const OpCase cases[] = {
      {"Adagrad",
       17,
       step("Adagrad<decay_factor=1.0, norm_coefficient=1.0>"),
       inputs("1"),
       {"float[1] {0.85}", "float[1] {25}"}},
      {"first momentum",
       17,
       step(momentum + "\"standard\">"),
       inputs("0"),
       {"float[1] {-4}", "float[1] {10}"}},
      {"Nesterov",
       17,
       step(momentum + "\"nesterov\">"),
       inputs("1"),
       {"float[1] {-2.125}", "float[1] {8.5}"}},
      {"Adam",
       17,
       "y, y1, y2 = " + kDomain +
           "Adam<alpha=0.5, beta=0.75, norm_coefficient_post=0.5>(x, x1, x2, x3, x4, x3)",
       inputs("1"),
       {"float[1] {-0.9230249}", "float[1] {9}", "float[1] {2.5}"}},
      {"a state is missing", 17, step("Adam"), inputs("1"), {}, "each weight needs 4 inputs"},
  };
  for (const OpCase& c : cases) EXPECT_TRUE(holds_everywhere(c)) << c.name;
}

TEST(Gradient, AppliesTheChainRule) {
  const std::string by_x = " y = " + kDomain + R"(Gradient<xs=["x"], y="f">(x))";
  const std::string by_both = " y, y1 = " + kDomain + R"(Gradient<xs=["x", "x1"], y="f">(x, x1))";
  const OpCase cases[] = {
      {"broadcast and reuse",
       17,
       "a = Mul(x, x1) b = Sub(a, x) f = ReduceSum(b)" + by_both,
       {"float[2] {1,2}", "float {4}"},
       {"float[2] {3,3}", "float {3}"}},
      {"quotient",
       17,
       "f = Div(x, x1)" + by_both,
       {"float {3}", "float {2}"},
       {"float {0.5}", "float {-0.75}"}},
      {"product",
       17,
       "a = MatMul(x, x1) b = Relu(a) f = ReduceMean<keepdims=0>(b)" + by_both,
       {"float[2,2] {1,2,-3,-4}", "float[2,1] {5,6}"},
       {"float[2,2] {2.5,3,0,0}", "float[2,1] {0.5,1}"}},
      {"-exp(x/2)",
       17,
       "a = Exp(x) b = Sqrt(a) c = Flatten(b) f = Neg(c)" + by_x,
       {"float[1] {2}"},
       {"float[1] {-1.3591409}"}},
      {"log sigmoid", 17, "a = Sigmoid(x) f = Log(a)" + by_x, {"float {1}"}, {"float {0.2689414}"}},
      {"at another point",
       17,
       "a = Abs(x) f = Tanh(a) y = " + kDomain + R"(Gradient<xs=["a"], y="f">(x1))",
       {"float {9}", "float {1}"},
       {"float {0.4199743}"}},
      {"no dependence",
       17,
       "f = Neg(x)" + by_both,
       {"float {1}", "float[2] {1,2}"},
       {"float {-1}", "float[2] {0,0}"}},
      {"unknown derivative", 17, "f = Erf(x)" + by_x, {"float {1}"}, {}, "cannot differentiate"},
      {"unnamed input", 17, "f = Add(x, x1)" + by_x, {"float {1}", "float {1}"}, {}, "depends on 'x1'"},
      {"of itself", 17, "f = Neg(y)" + by_x, {"float {1}"}, {}, "cannot differentiate across"},
  };
  for (const OpCase& c : cases) EXPECT_TRUE(holds_everywhere(c)) << c.name;
}

}  // namespace
}  // namespace nnferry
