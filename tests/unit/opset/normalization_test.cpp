// Expected values are worked from the specification.
#include "support/op_case.h"

namespace nnferry {
namespace {

TEST(NormalizationSteps, KeepTheMeaningOfEachVersion) {
  const std::vector<std::string> batch = {"float[2,1] {1,5}", "float[1] {3}", "float[1] {1}", "float[1] {1}",
                                          "float[1] {16}"};
  const OpCase cases[] = {
      {"trains unless is_test",
       6,
       "y = BatchNormalization<epsilon=0.0>(x, x1, x2, x3, x4)",
       batch,
       {"float[2,1] {-2,4}"}},
      {"is_test",
       6,
       "y = BatchNormalization<epsilon=0.0, is_test=1>(x, x1, x2, x3, x4)",
       batch,
       {"float[2,1] {1,4}"}},
      {"saved statistics",
       9,
       "y, y1, y2, y3, y4 = BatchNormalization<epsilon=0.0, momentum=0.5>(x, x1, x2, x3, x4)",
       batch,
       {"float[2,1] {-2,4}", "float[1] {2}", "float[1] {10}", "float[1] {3}", "float[1] {4}"}},
      {"training_mode",
       15,
       "y, y1, y2 = BatchNormalization<epsilon=0.0, momentum=0.5, training_mode=1>(x, x1, x2, x3, x4)",
       batch,
       {"float[2,1] {-2,4}", "float[1] {2}", "float[1] {10}"}},
      {"a scale for each group",
       18,
       "y = GroupNormalization<num_groups=2, epsilon=0.0>(x, x1, x2)",
       {"float[1,4,1] {1,3,8,4}", "float[2] {2,3}", "float[2] {0,10}"},
       {"float[1,4,1] {-2,2,13,7}"}},
      {"squares beyond float16",
       17,
       "h = Cast<to=10>(x) scale = Cast<to=10>(x1) n = LayerNormalization(h, scale) y = Cast<to=1>(n)",
       {"float[1,2] {-1000,1000}", "float[2] {1,2}"},
       {"float[1,2] {-1,2}"}},
      {"a constant has no variance",
       29,
       "y = MeanVarianceNormalization<axes=[0]>(x)",
       {"float[2] {3,3}"},
       {"float[2] {0,0}"}},
  };
  for (const OpCase& c : cases) {
    EXPECT_TRUE(moves_to(c, {7})) << c.name;
    for (const int target : {11, 15, 18, 21})
      EXPECT_TRUE(moves_to(c, {target}, Inputs::kSymbolic)) << c.name << " at " << target;
  }
}

}  // namespace
}  // namespace nnferry
