#include "support/op_case.h"

namespace nnferry {
namespace {

TEST(Loss, WeighsAndIgnoresLabels) {
  const OpCase cases[] = {
      {"weighted mean",
       12,
       "y = NegativeLogLikelihoodLoss(x, x1, x2)",
       {"float[2,2] {1,2,3,4}", "int64[2] {0,1}", "float[2] {1,3}"},
       {"float {-3.25}"}},
      {"ignored",
       22,
       R"(y = NegativeLogLikelihoodLoss<ignore_index=0, reduction="none">(x, x1))",
       {"float[2,2] {1,2,3,4}", "int32[2] {0,1}"},
       {"float[2] {0,-4}"}},
      {"label outside",
       13,
       "y = NegativeLogLikelihoodLoss(x, x1)",
       {"float[2,2] {1,2,3,4}", "int64[2] {0,2}"},
       {},
       "label 2 is outside"},
      {"large scores",
       12,
       "y, y1 = SoftmaxCrossEntropyLoss(x, x1)",
       {"float[1,2] {1000,1000}", "int64[1] {1}"},
       {"float {0.693147}", "float[1,2] {-0.693147,-0.693147}"}},
      {"empty batch",
       13,
       R"(y = SoftmaxCrossEntropyLoss<reduction="sum">(x, x1))",
       {"float[0,2] {}", "int64[0] {}"},
       {"float {0}"}},
  };
  for (const OpCase& c : cases) EXPECT_TRUE(holds_everywhere(c)) << c.name;
}

}  // namespace
}  // namespace nnferry
