#include <fmt/core.h>
#include <gtest/gtest.h>

#include "base/text.h"
#include "support/op_case.h"

namespace nnferry {
namespace {

std::string filled(const std::string& type, int count, const std::string& value) {
  return type + " {" + join(std::vector<std::string>(count, value)) + "}";
}

TEST(QuantizeSteps, ReachEveryOpset) {
  const OpCase cases[] = {
      {"type by attribute",
       21,
       "y = QuantizeLinear<output_dtype=3>(x, x1)",
       {"float[3] {-5,3,999}", "float {2}"},
       {"int8[3] {-2,2,127}"}},
      {"16 bits",
       21,
       "y = QuantizeLinear(x, x1, x2)",
       {"float[2] {1001,1e6}", "float {2}", "int16 {-1}"},
       {"int16[2] {499,32767}"}},
      // 2048 / 3 is 682.67, but 682.5 in float16.
      {"float32 division",
       21,
       "y = QuantizeLinear(x, x1, x2)",
       {"float16[1] {26624}", "float16 {16896}", "int16 {0}"},
       {"int16[1] {683}"}},
      {"float16 division",
       23,
       "y = QuantizeLinear(x, x1, x2)",
       {"float16[1] {26624}", "float16 {16896}", "int16 {0}"},
       {"int16[1] {682}"}},
      {"int32 data", 13, "y = QuantizeLinear(x, x1)", {"int32[2] {5,7}", "float {2}"}, {"uint8[2] {2,4}"}},
      {"blocks",
       21,
       "y = DequantizeLinear<block_size=2>(x, x1, x2)",
       {"uint8[1,3] {1,2,3}", "float[1,2] {2,10}", "uint8[1,2] {1,0}"},
       {"float[1,3] {0,2,30}"}},
      {"4-bit weights",
       21,
       "y = DequantizeLinear<axis=0>(x1, x, x2)",
       {"float[2] {2,3}", "int4[2] {127}", "int4[2] {1}"},
       {"float[2] {-4,21}"}},
      {"4-bit activations",
       21,
       "q = QuantizeLinear(x, x1, x2) y = DequantizeLinear(q, x1, x2)",
       {"float[3] {-9,3,99}", "float {2}", "uint4 {1}"},
       {"float[3] {-2,4,28}"}},
      {"float16 result",
       23,
       "y = DequantizeLinear<output_dtype=10>(x, x1)",
       {"uint8[1] {6}", "float {0.5}"},
       {"float16[1] {16896}"}},
      {"all zeros",
       11,
       "y, y1, y2 = DynamicQuantizeLinear(x)",
       {"float[2] {0,0}"},
       {"uint8[2] {0,0}", "float {1}", "uint8 {0}"}},
  };
  for (const OpCase& c : cases) {
    for (const int target : {7, 10, 13, 19, 21, 23}) EXPECT_TRUE(moves_to(c, {target})) << c.name;
  }
  EXPECT_TRUE(moves_to(cases[5], {13}, Inputs::kSymbolic));
}

// Each sum is odd and above 2^24, so float32 cannot hold it.
TEST(IntegerProducts, StayExactInLongSums) {
  for (const int terms : {259, 4201, 66001}) {
    const std::string sum = fmt::format("int32[1,1] {{{}}}", terms * 255 * (terms > 9999 ? 127 : 255));
    const OpCase c = {"",
                      10,
                      "y = MatMulInteger(x, x1)",
                      {filled(fmt::format("uint8[1,{}]", terms), terms, "255"),
                       filled(fmt::format("uint8[{},1]", terms), terms, terms > 9999 ? "127" : "255")},
                      {sum}};
    EXPECT_TRUE(moves_to(c, {7})) << terms;
  }
}

TEST(DequantizePacked, BecomesItsWeights) {
  // Each block is a float16 scale, here 0x3c3c, and 32 signed bytes.
  const OpCase c = {"",
                    29,
                    R"(y = DequantizePacked<format="gguf:q8_0", shape=[200,32]>(x1))",
                    {"float {0}", filled("uint8[6800]", 6800, "60")},
                    {filled("float[200,32]", 6400, "63.515625")}};
  EXPECT_TRUE(moves_to(c, {13}));
}

}  // namespace
}  // namespace nnferry
