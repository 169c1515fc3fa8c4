#include <gtest/gtest.h>

#include "support/simplified.h"

namespace nnferry {
namespace {

TEST(DeadCodePass, ErasesWhatNoOutputNeedsUnlessSkipped) {
  const char* graph = "g (float[2] x) => (float[2] y) { a = Neg(x) b = Exp(a) y = Relu(x) }";
  EXPECT_EQ(simplified(graph), "Relu");
  EXPECT_EQ(simplified(graph, 17, {.skipped = {"dead-code"}}), "Neg Exp Relu");
}

}  // namespace
}  // namespace nnferry
