#include <gtest/gtest.h>

#include "support/op_case.h"

namespace nnferry {
namespace {

TEST(SignalSteps, ReachEveryOpset) {
  const std::string square = "float[1,2,2,1] {1,2,3,4}";
  const OpCase cases[] = {
      {"old default axis", 17, "y = DFT(x)", {square}, {"float[1,2,2,2] {4,0,6,0,-2,0,-2,0}"}},
      {"new default axis", 20, "y = DFT(x)", {square}, {"float[1,2,2,2] {3,0,-1,0,7,0,-1,0}"}},
      {"padded",
       20,
       "y = DFT<onesided=1>(x, x1)",
       {"float[1,2,1] {1,2}", "int64 {4}"},
       {"float[1,3,2] {3,0,1,-2,-1,0}"}},
      {"back to real",
       20,
       "y = DFT<onesided=1, inverse=1>(x)",
       {"float[1,3,2] {3,0,1,-2,-1,0}"},
       {"float[1,4,1] {1,2,0,0}"}},
      {"frames",
       17,
       "y = STFT(x, x1, x2)",
       {"float[1,5,1] {1,2,3,4,5}", "int64 {2}", "float[2] {1,10}"},
       {"float[1,2,2,2] {21,0,-19,0,43,0,-37,0}"}},
      {"complex frames",
       17,
       "y = STFT<onesided=0>(x, x1)",
       {"float[1,2,2] {1,2,3,5}", "int64 {1}"},
       {"float[1,1,2,2] {4,7,-2,-3}"}},
  };
  for (const OpCase& c : cases) {
    for (const int target : {7, 13, 17, 20}) EXPECT_TRUE(moves_to(c, {target})) << c.name;
  }
}

TEST(SignalSteps, KeepTheSignalLengthDynamic) {
  const OpCase c = {"",
                    17,
                    "step = Constant<value_int=2>() y = STFT(x, step, \"\", step)",
                    {"float[1,5] {1,2,3,4,5}"},
                    {"float[1,2,2,2] {3,0,-1,0,7,0,-1,0}"}};
  EXPECT_TRUE(moves_to(c, {11}, Inputs::kSymbolic));
}

TEST(WindowSteps, KeepTheCoefficientsOfEachVersion) {
  const OpCase cases[] = {
      {"old", 17, "y = HammingWindow(x)", {"int64 {4}"}, {"float[4] {0.086957,0.543478,1,0.543478}"}},
      {"new", 29, "y = HammingWindow(x)", {"int64 {4}"}, {"float[4] {0.08,0.54,1,0.54}"}},
      {"symmetric", 17, "y = BlackmanWindow<periodic=0>(x)", {"int64 {5}"}, {"float[5] {0,0.34,1,0.34,0}"}},
  };
  for (const OpCase& c : cases) {
    for (const int target : {11, 17, 29}) EXPECT_TRUE(moves_to(c, {target})) << c.name;
  }
}

}  // namespace
}  // namespace nnferry
