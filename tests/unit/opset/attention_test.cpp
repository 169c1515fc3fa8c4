// Expected values are worked from the specification.
#include <gtest/gtest.h>

#include "support/op_case.h"

namespace nnferry {
namespace {

// A query of zeros gives equal weight to all the keys that it can see.
constexpr char kQueries[] = "float[1,1,2,1] {0,0}";
constexpr char kKeys[] = "float[1,1,2,1] {1,2}";
constexpr char kValues[] = "float[1,1,2,1] {2,6}";

TEST(AttentionSteps, KeepTheKeysThatEachVersionSees) {
  const auto attention = [](const char* name, int opset, const char* node, const char* operand,
                            const char* y) {
    return OpCase{
        name, opset, node, {kQueries, kKeys, kValues, operand}, {std::string("float[1,1,2,1] ") + y}};
  };
  const char* masked = "y = Attention(x, x1, x2, x3)";
  const OpCase cases[] = {
      attention("one column broadcasts", 23, masked, "bool[2,1] {1,0}", "{4,0}"),
      attention("one column is padded", 24, masked, "bool[2,1] {1,0}", "{2,0}"),
      attention("an additive column is padded", 24, masked, "float[2,1] {0,5}", "{2,2}"),
      attention("the first query precedes the valid keys", 24,
                R"(y = Attention<is_causal=1>(x, x1, x2, "", "", "", x3))", "int64[1] {1}", "{0,2}"),
      attention("window", 25, "y = Attention<left_window_size=0>(x, x1, x2, x3)", "bool[2,2] {1,1,1,1}",
                "{4,6}"),
  };
  for (const OpCase& c : cases) {
    EXPECT_TRUE(moves_to(c, {7})) << c.name;
    for (const int target : {11, 23, 24, 25}) {
      for (const Inputs form : {Inputs::kFixed, Inputs::kSymbolic})
        EXPECT_TRUE(moves_to(c, {target}, form)) << c.name << " at " << target;
    }
  }
}

TEST(FlexAttentionDecomposition, InlinesItsModifiers) {
  const OpCase squared = {"squared weights",
                          26,
                          "y = ai.onnx.preview.FlexAttention<prob_mod = g (float[1,1,2,2] p) => "
                          "(float[1,1,2,2] q) {q = Mul(p, p)}>(x, x1, x2)",
                          {kQueries, kKeys, kValues},
                          {"float[1,1,2,1] {2,2}"}};
  for (const int target : {11, 26}) EXPECT_TRUE(moves_to(squared, {target, {"FlexAttention"}}));
}

}  // namespace
}  // namespace nnferry
