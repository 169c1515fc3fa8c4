// Operators outside the standard: ONNX Runtime's own, and those that were removed from ONNX.
#include "support/op_case.h"

namespace nnferry {
namespace {

TEST(NonStandardOperators, RunOrRefuse) {
  const std::string tokens = "float[1,2,1] {0,0}";
  const std::string image = "float[1,1,2,2] {1,2,3,4}";
  const OpCase cases[] = {
      {"projection with a cache",
       11,
       "y, y1 = com.microsoft.Attention<num_heads=1, unidirectional=1>(x, x1, , , x2)",
       {"float[1,2,1] {1,2}", "float[1,3] {0,1,4}", "float[2,1,1,1,1] {5,0}"},
       {"float[1,2,1] {2,4}", "float[2,1,1,3,1] {5,1,2,0,4,8}"}},
      {"padding",
       11,
       "y = com.microsoft.MultiHeadAttention<num_heads=1>(x, x, x1, , x2)",
       {tokens, "float[1,2,1] {3,5}", "int32[1,2] {0,1}"},
       {"float[1,2,1] {5,5}"}},
      {"the last query sees all",
       11,
       "y = com.microsoft.MultiHeadAttention<num_heads=1, unidirectional=1>(x, x1, x2)",
       {tokens, "float[1,3,1] {0,0,0}", "float[1,3,1] {3,6,12}"},
       {"float[1,2,1] {3,7}"}},
      {"skip",
       11,
       "y = com.microsoft.SkipLayerNormalization(x, x, x1)",
       {"float[1,1,2] {1,3}", "float[2] {2,3}"},
       {"float[1,1,2] {-2,3}"}},
      {"crop", 7, "y = Crop<border=[1,0,0,0]>(x)", {image}, {"float[1,1,2,1] {2,4}"}},
      {"crop too large", 7, "y = Crop<border=[1,0,0,0], scale=[2,2]>(x)", {image}, {}, "reaches outside"},
      {"mean only",
       8,
       "y = MeanVarianceNormalization<normalize_variance=0>(x)",
       {image},
       {"float[1,1,2,2] {-1.5,-0.5,0.5,1.5}"}},
      {"unknown word",
       11,
       "y = com.microsoft.EmbedLayerNormalization(x, , x1, x1, , x2, x2)",
       {"int32[1,1] {1}", "float[1,1] {0}", "float[1] {1}"},
       {},
       "id 1 is outside"},
      {"built-in rotation",
       11,
       "y = com.microsoft.Attention<num_heads=1, do_rotary=1>(x, x1)",
       {tokens, "float[1,3] {1,1,1}"},
       {},
       "with 'do_rotary'"},
      {"packed operands of another rank",
       11,
       "y = com.microsoft.MultiHeadAttention<num_heads=1>(x)",
       {tokens},
       {},
       "rank 5"},
      {"mask of another form",
       11,
       "y = com.microsoft.MultiHeadAttention<num_heads=1>(x, x, x, , x1)",
       {tokens, "int32[5] {2,0,2,0,2}"},
       {},
       "the mask has shape [5]"},
  };
  for (const OpCase& c : cases) EXPECT_TRUE(holds_everywhere(c)) << c.name;
}

TEST(NonStandardOperators, CheckPackedOperands) {
  const std::string row = "float[1,2] {1,10}";
  const std::string block = "uint8[1,1,8] {169,0,0,0,0,0,0,0}";  // 9 and 10
  const std::string nbits = "y = com.microsoft.MatMulNBits<K=2, N=1, block_size=16>";
  const OpCase cases[] = {
      {"four bits", 11, nbits + "(x, x1, x2)", {row, block, "float[1] {2}"}, {"float[1,1] {42}"}},
      {"omitted weights",
       11,
       nbits + "(x, x1, x2, , , x3)",
       {row, "uint8[0,1,8] {}", "float[0] {}", "float[1] {3}"},
       {"float[1,1] {3}"}},
      {"too few bytes",
       11,
       nbits + "(x, x1, x2)",
       {row, "uint8[1,1,1] {0}", "float[1] {2}"},
       {},
       "must have 8 elements"},
      {"too many scales",
       11,
       nbits + "(x, x1, x2)",
       {row, block, "float[2] {2,2}"},
       {},
       "must have 1 elements"},
      {"no such block",
       11,
       nbits + "(x, x1, x2, , x3)",
       {row, block, "float[1] {2}", "int32[2] {0,1}"},
       {},
       "'g_idx' holds 1"},
      // 53 is 0x35: the FP4 values 1 and 0.5.
      {"weights that are not transposed",
       11,
       "y = com.microsoft.MatMulBnb4<K=2, N=1, block_size=16, quant_type=0, transB=0>(x, x1, x2)",
       {"float[1,1] {3}", "uint8[1] {53}", "float[1] {2}"},
       {"float[1,2] {6,3}"}},
      {"too few experts",
       11,
       "y = com.microsoft.MoE<k=2>(x, x1, x2, , x2)",
       {"float[1,1] {1}", "float[1,1] {0}", "float[1,1,1] {1}"},
       {},
       "there are 1 experts"},
  };
  for (const OpCase& c : cases) EXPECT_TRUE(holds_everywhere(c)) << c.name;
}

}  // namespace
}  // namespace nnferry
