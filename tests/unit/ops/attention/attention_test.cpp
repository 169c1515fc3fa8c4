#include "support/op_case.h"

namespace nnferry {
namespace {

// With these queries and keys all scores are zero, so each output is the mean of the values that it sees.
const std::string kQueries = "float[1,1,2,1] {0,0}";
const std::string kKeys = "float[1,1,3,1] {0,0,0}";
const std::string kValues = "float[1,1,3,1] {3,6,12}";

TEST(Attention, SeesTheKeysThatEachVersionAllows) {
  const OpCase cases[] = {
      {"weighs by the scaled product",
       23,
       "y = Attention<scale=0.5>(x, x1, x2)",
       {"float[1,1,1,1] {2}", "float[1,1,2,1] {0,1}", "float[1,1,2,1] {0,1}"},
       {"float[1,1,1,1] {0.731059}"}},
      {"a large penalty on every key absorbs the scores",
       23,
       "y = Attention<scale=0.5>(x, x1, x2, x3)",
       {"float[1,1,1,1] {2}", "float[1,1,2,1] {0,1}", "float[1,1,2,1] {0,1}", "float[1,2] {-1e9,-1e9}"},
       {"float[1,1,1,1] {0.5}"}},
      {"causal",
       23,
       "y = Attention<is_causal=1>(x, x1, x2)",
       {kQueries, kKeys, kValues},
       {"float[1,1,2,1] {3,4.5}"}},
      {"a lone query is causal too",
       23,
       "y = Attention<is_causal=1>(x, x1, x2, , x3, x4)",
       {"float[1,1,1,1] {0}", kKeys, kValues, "float[1,1,1,1] {0}", "float[1,1,1,1] {1}"},
       {"float[1,1,1,1] {2}"}},
      {"one mask column broadcasts",
       23,
       "y = Attention(x, x1, x2, x3)",
       {kQueries, kKeys, kValues, "bool[2,1] {1,0}"},
       {"float[1,1,2,1] {7,0}"}},
      {"a short mask hides the rest",
       24,
       "y = Attention(x, x1, x2, x3)",
       {kQueries, kKeys, kValues, "bool[2,1] {1,0}"},
       {"float[1,1,2,1] {3,0}"}},
      {"valid keys",
       24,
       "y = Attention<is_causal=1>(x, x1, x2, , , , x3)",
       {kQueries, kKeys, kValues, "int64[1] {3}"},
       {"float[1,1,2,1] {4.5,7}"}},
      {"window",
       25,
       "y = Attention<left_window_size=0, right_window_size=1>(x, x1, x2)",
       {kQueries, kKeys, kValues},
       {"float[1,1,2,1] {4.5,9}"}},
      {"no keys", 23, "y = Attention(x, x1, x1)", {kQueries, "float[1,1,0,1] {}"}, {"float[1,1,2,1] {0,0}"}},
      {"no queries",
       23,
       "y = Attention(x, x1, x2)",
       {"float[1,1,0,1] {}", kKeys, kValues},
       {"float[1,1,0,1] {}"}},
      {"too many valid keys",
       24,
       "y = Attention(x, x1, x2, , , , x3)",
       {kQueries, kKeys, kValues, "int64[1] {4}"},
       {},
       "outside [0, 3]"},
      {"long mask",
       24,
       "y = Attention(x, x1, x2, x3)",
       {kQueries, kKeys, kValues, "bool[4] {1,1,1,1}"},
       {},
       "does not broadcast"},
      {"uneven groups",
       23,
       "y = Attention(x, x1, x1)",
       {"float[1,3,1,1] {0,0,0}", "float[1,2,1,1] {0,0}"},
       {},
       "3 query heads cannot share 2"},
  };
  for (const OpCase& c : cases) EXPECT_TRUE(holds_everywhere(c)) << c.name;
}

TEST(FlexAttention, RunsItsModifiers) {
  const OpCase cases[] = {
      {"scores",
       26,
       "y = ai.onnx.preview.FlexAttention<score_mod = g (s) => (t) { t = Add(s, x3) }>(x, x1, x2)",
       {kQueries, kKeys, kValues, "float[3] {0,0,-1000}"},
       {"float[1,1,2,1] {4.5,4.5}"}},
      {"weights",
       26,
       "y = ai.onnx.preview.FlexAttention<prob_mod = g (p) => (q) { q = Neg(p) }>(x, x1, x2)",
       {kQueries, kKeys, kValues},
       {"float[1,1,2,1] {-7,-7}"}},
      {"changed shape",
       26,
       "y = ai.onnx.preview.FlexAttention<prob_mod = g (p) => (q) { q = Flatten(p) }>(x, x1, x2)",
       {kQueries, kKeys, kValues},
       {},
       "one tensor like its input"},
      {"wrong rank",
       26,
       "y = ai.onnx.preview.FlexAttention(x, x, x)",
       {"float[1] {0}"},
       {},
       "must have rank 4"},
  };
  for (const OpCase& c : cases) EXPECT_TRUE(holds_everywhere(c)) << c.name;
}

TEST(RotaryEmbedding, TurnsPairs) {
  const std::string x = "float[1,1,1,4] {1,2,3,4}";
  const std::string cosines = "float[2,2] {1,1,0,0}";
  const std::string sines = "float[2,2] {0,0,1,1}";
  const OpCase cases[] = {
      {"halves",
       23,
       "y = RotaryEmbedding(x, x1, x2, x3)",
       {x, cosines, sines, "int64[1,1] {1}"},
       {"float[1,1,1,4] {-3,-4,1,2}"}},
      {"neighbours",
       23,
       "y = RotaryEmbedding<interleaved=1>(x, x1, x2, x3)",
       {x, cosines, sines, "int64[1,1] {1}"},
       {"float[1,1,1,4] {-2,1,-4,3}"}},
      {"counts on from one position",
       17,
       "y = com.microsoft.RotaryEmbedding(x, x1, x2, x3)",
       {"float[1,2,4] {1,2,3,4,1,2,3,4}", "int64[1] {0}", cosines, sines},
       {"float[1,2,4] {1,2,3,4,-3,-4,1,2}"}},
      {"beyond the caches",
       23,
       "y = RotaryEmbedding(x, x1, x2, x3)",
       {x, cosines, sines, "int64[1,1] {2}"},
       {},
       "position 2 is outside"},
  };
  for (const OpCase& c : cases) EXPECT_TRUE(holds_everywhere(c)) << c.name;
}

TEST(StatefulMixers, CarryTheirState) {
  const std::string tokens = "float[1,2,1] {1,2}";
  const std::string signal = "float[1,1,3] {1,2,3}";
  const std::string taps = "float[1,1,2] {10,1}";
  const OpCase cases[] = {
      {"linear",
       27,
       R"(y, y1 = LinearAttention<q_num_heads=1, kv_num_heads=1, update_rule="linear">(x, x, x))",
       {tokens},
       {"float[1,2,1] {1,10}", "float[1,1,1,1] {5}"}},
      {"more value heads, and each state",
       29,
       R"(y, y1, y2 = LinearAttention<q_num_heads=1, kv_num_heads=1, v_num_heads=2, update_rule="linear">(x, x, x1))",
       {tokens, "float[1,2,2] {1,2,3,4}"},
       {"float[1,2,2] {1,2,14,20}", "float[1,2,1,1] {7,10}", "float[1,2,2,1,1] {1,2,7,10}"}},
      {"no decay",
       27,
       "y, y1 = LinearAttention<q_num_heads=1, kv_num_heads=1>(x, x, x)",
       {tokens},
       {},
       "'decay' must be given"},
      {"convolution",
       27,
       "y, y1 = CausalConvWithState(x, x1)",
       {signal, taps},
       {"float[1,1,3] {1,12,23}", "float[1,1,1] {3}"}},
      {"dilated",
       29,
       "y, y1 = CausalConvWithState<dilation=2>(x, x1, , x2)",
       {signal, taps, "float[1,1,2] {4,5}"},
       {"float[1,1,3] {41,52,13}", "float[1,1,2] {2,3}"}},
  };
  for (const OpCase& c : cases) EXPECT_TRUE(holds_everywhere(c)) << c.name;
}

}  // namespace
}  // namespace nnferry
