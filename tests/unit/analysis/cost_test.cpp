#include "analysis/cost.h"

#include <gtest/gtest.h>

#include "support/text_model.h"

namespace nnferry {
namespace {

struct Count {
  const char* inputs;
  const char* nodes;
  Dim expected;
};

Cost cost_for(std::string_view inputs, std::string_view nodes) {
  return cost_of(model_from(fmt::format(R"(g ({}) => (y) <int64 three = {{3}}, bool yes = {{1}}> {{ {} }}
      <domain: "local", opset_import: ["": 23]> Square (v) => (r) {{ r = MatMul(v, v) }})",
                                        inputs, nodes),
                            23));
}

TEST(Cost, CountsTheMultiplyAddsOfEachProduct) {
  const Dim n = Dim::symbol("N");
  const Count counts[] = {
      {"float[N,2,3] a, float[3,5] b", "y = MatMul(a, b)", n * 2 * 3 * 5},
      {"float[3,2] a, float[5,3] b", "y = Gemm<transA=1, transB=1>(a, b)", 2 * 3 * 5},
      {"float[3,2] a, float[3,5] b", "y = com.microsoft.FusedMatMul<transA=1>(a, b)", 2 * 3 * 5},
      {"float[3,2] a, float[3,5] b", "y = com.microsoft.FusedGemm<transA=1>(a, b)", 2 * 3 * 5},
      {"float[1,4,7] x, float[6,4,3] w", "y = com.microsoft.FusedConv(x, w)", 6 * 5 * 4 * 3},
      {"float[1,3,32] q, float[1,3,16] k, int32[1] last",
       "total = Constant<value = int32 {3}>() y, keys, values = "
       "com.microsoft.GroupQueryAttention<num_heads=4, kv_num_heads=2>(q, k, k, , , last, total)",
       4 * 3 * 3 * (8 + 8)},
      {"uint8[2,3] a, uint8[3,5] b", "y = MatMulInteger(a, b)", 2 * 3 * 5},
      {"float[1,4,7] x, float[6,2,3] w", "y = Conv<group=2>(x, w)", 6 * 5 * 2 * 3},
      {"float[1,4,7] x, float[4,2,3] w", "y = ConvTranspose(x, w)", 4 * 7 * 2 * 3},
      {"float[N,2,3] x, float[1,20,3] w, float[1,20,5] r", "y = LSTM<hidden_size=5>(x, w, r)",
       n * 2 * 4 * 5 * (3 + 5)},
      {"float[1,4,3,8] q, float[1,2,5,8] k, float[1,2,5,6] v", "y = Attention(q, k, v)", 4 * 3 * 5 * (8 + 6)},
      {"float[7,2,3] a, float[1,3,5] b", R"(y = Einsum<equation="...ij, ...jk -> ...ik">(a, b))",
       7 * 2 * 3 * 5},
      {"float[2,3] a", R"(y = Einsum<equation="ij->ji">(a))", 0},
      {"float[2,2] a, float[3,3] b", "t = local.Square(a) y = local.Square(b)", 8 + 27},
      {"float[N,2,2] a", "y = Scan<num_scan_inputs=1, body = b (m) => (r) { r = MatMul(m, m) }>(a)", n * 8},
      {"float[2,2] a",
       "y = Loop<body = b (i, go, m) => (on, r) { on = Identity(go) r = MatMul(m, m) }>(three, yes, a)",
       3 * 8},
  };
  for (const Count& count : counts) {
    const Cost cost = cost_for(count.inputs, count.nodes);
    EXPECT_EQ(cost.multiply_adds.text(), count.expected.text()) << count.nodes;
    EXPECT_TRUE(cost.uncounted_nodes.empty()) << count.nodes;
  }
}

TEST(Cost, SaysWhereACountIsUnknown) {
  const std::pair<const char*, const char*> cases[] = {
      {"y = MatMul(free, a)", "a size is not known"},
      {"y = local.Stranger(a)", "the operator is unknown"},
      {"y = If<then_branch = t () => (p) { p = MatMul(a, a) }, else_branch = e () => (q) { q = Relu(a) }>(c)",
       "only a run can tell how often it is reached"},
  };
  for (const auto& [nodes, reason] : cases) {
    const Cost cost = cost_for("float[2,2] a, float[?,2] free, bool c", nodes);
    ASSERT_EQ(cost.uncounted_nodes.size(), 1) << nodes;
    EXPECT_EQ(cost.uncounted_nodes.front().what, reason);
  }
}

}  // namespace
}  // namespace nnferry
