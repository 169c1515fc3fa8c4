#include "support/op_case.h"

namespace nnferry {
namespace {

TEST(Signal, TransformsAndWindows) {
  const OpCase cases[] = {
      {"default axis is 1", 17, "y = DFT(x)", {"float[1,2,1,1] {1,2}"}, {"float[1,2,1,2] {3,0,-1,0}"}},
      {"default axis is -2", 20, "y = DFT(x)", {"float[1,2,1,1] {1,2}"}, {"float[1,2,1,2] {1,0,2,0}"}},
      {"odd length",
       20,
       "y = DFT<onesided=1>(x)",
       {"float[1,3,1] {1,2,3}"},
       {"float[1,2,2] {6,0,-1.5,0.866025}"}},
      {"no length", 20, "y = DFT(x, x1)", {"float[1,3,1] {1,2,3}", "int64 {0}"}, {}, "must be positive"},
      {"last axis", 17, "y = DFT<axis=2>(x)", {"float[1,3,1] {1,2,3}"}, {}, "must not be the last"},
      {"three parts", 20, "y = DFT(x)", {"float[1,1,3] {1,2,3}"}, {}, "1 (real) or 2 (complex)"},
      {"frames",
       17,
       "y = STFT(x, x1, x2)",
       {"float[1,3,1] {1,2,3}", "int64 {1}", "float[2] {1,2}"},
       {"float[1,2,2,2] {5,0,-3,0,8,0,-4,0}"}},
      {"long frame",
       17,
       "y = STFT(x, x1, , x2)",
       {"float[1,3,1] {1,2,3}", "int64 {1}", "int64 {4}"},
       {},
       "exceeds the signal"},
      {"fixed coefficients", 17, "y = HammingWindow(x)", {"int64 {2}"}, {"float[2] {0.0869565,1}"}},
      {"default coefficients", 29, "y = HammingWindow(x)", {"int64 {2}"}, {"float[2] {0.08,1}"}},
      {"symmetric", 17, "y = HannWindow<periodic=0>(x)", {"int32 {3}"}, {"float[3] {0,1,0}"}},
      {"edge too high",
       17,
       "y = MelWeightMatrix(x, x, x, x1, x1)",
       {"int64 {8}", "float {9}"},
       {},
       "half the sample rate"},
  };
  for (const OpCase& c : cases) EXPECT_TRUE(holds_everywhere(c)) << c.name;
}

}  // namespace
}  // namespace nnferry
