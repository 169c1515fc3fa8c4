#include <gtest/gtest.h>

#include "support/op_case.h"

namespace nnferry {
namespace {

TEST(HardmaxSteps, KeepTheRowsOfEachVersion) {
  const OpCase cases[] = {
      {"flattened", 12, "y = Hardmax<axis=1>(x)", {"float[1,2,2] {1,4,3,2}"}, {"float[1,2,2] {0,1,0,0}"}},
      {"old default", 12, "y = Hardmax(x)", {"float[1,2,2] {1,4,3,2}"}, {"float[1,2,2] {0,1,0,0}"}},
      {"one axis", 13, "y = Hardmax<axis=1>(x)", {"float[1,2,2] {1,2,3,4}"}, {"float[1,2,2] {0,0,1,1}"}},
      {"new default", 13, "y = Hardmax(x)", {"float[1,2,2] {1,2,3,4}"}, {"float[1,2,2] {0,1,0,1}"}},
      {"tie and NaN", 13, "y = Hardmax(x)", {"float[2,3] {1,2,2, 3,nan,nan}"}, {"float[2,3] {0,1,0, 0,1,0}"}},
  };
  for (const OpCase& c : cases) {
    for (const int target : {7, 11, 13}) EXPECT_TRUE(moves_to(c, {target})) << c.name;
    EXPECT_TRUE(moves_to(c, {13, {"Hardmax"}})) << c.name;
  }
}

}  // namespace
}  // namespace nnferry
