// Expected values are ONNX Runtime's, or worked from the specification where it has no kernel or
// departs from it.
#include "support/op_case.h"

namespace nnferry {
namespace {

TEST(BatchNormalization, Modes) {
  const OpCase cases[] = {
      {"inference",
       15,
       "y = BatchNormalization<epsilon=0.5>(x, x1, x2, x3, x4)",
       {"float[2,2,2] {-4,-3,0,3,-4,8,7,3}", "float[2] {1,2}", "float[2] {0,1}", "float[2] {3,4}",
        "float[2] {4,9}"},
       {"float[2,2,2] {-3.29983,-2.82843,-1.59554,0.351114,-3.29983,2.35702,2.94666,0.351114}"}},
      {"is_test",
       6,
       "y = BatchNormalization<is_test=1>(x, x1, x2, x3, x4)",
       {"float[2,2,2] {-4,-3,0,3,-4,8,7,3}", "float[2] {1,2}", "float[2] {0,1}", "float[2] {3,4}",
        "float[2] {4,9}"},
       {"float[2,2,2] {-3.5,-3,-1.66667,0.333334,-3.5,2.5,3,0.333334}"}},
      {"not spatial",
       7,
       "y = BatchNormalization<spatial=0>(x, x1, x2, x3, x4)",
       {"float[2,2,2] {-4,-3,0,3,-4,8,7,3}", "float[2,2] {-3,7,9,7}", "float[2,2] {5,-1,3,2}",
        "float[2,2] {8,0,1,-1}", "float[2,2] {1,2,3,4}"},
       {"float[2,2,2] {40.9998,-15.8492,-2.19614,16,40.9998,38.5979,34.1769,16}"}},
      {"a vector is one channel",
       9,
       "y = BatchNormalization<epsilon=0.0>(x, x1, x2, x3, x4)",
       {"float[2] {1,5}", "float[1] {3}", "float[1] {1}", "float[1] {1}", "float[1] {4}"},
       {"float[2] {1,7}"}},
      {"training_mode",
       14,
       "y, y1, y2 = BatchNormalization<training_mode=1, momentum=0.75>(x, x1, x2, x3, x4)",
       {"float[2,2,2] {-4,-3,0,3,-4,8,7,3}", "float[2] {1,2}", "float[2] {0,1}", "float[2] {3,4}",
        "float[2] {4,9}"},
       {"float[2,2,2] {-0.641243,-0.443937,-1.6131,0.798993,-0.641243,1.72642,4.01511,0.798993}",
        "float[2] {2.0625,3.8125}", "float[2] {9.42188,8.29688}"}},
      {"training by its outputs",
       9,
       "y, y1, y2, y3, y4 = BatchNormalization<epsilon=0.0, momentum=0.5>(x, x1, x2, x3, x4)",
       {"float[2,1] {1,5}", "float[1] {3}", "float[1] {1}", "float[1] {1}", "float[1] {2}"},
       {"float[2,1] {-2,4}", "float[1] {2}", "float[1] {3}", "float[1] {3}", "float[1] {4}"}},
      {"statistics without training",
       15,
       "y, y1, y2 = BatchNormalization(x, x1, x2, x3, x4)",
       {"float[2,2,2] {-4,-3,0,3,-4,8,7,3}", "float[2] {1,2}", "float[2] {0,1}", "float[2] {3,4}",
        "float[2] {4,9}"},
       {},
       "only training mode"},
      {"short parameter",
       15,
       "y = BatchNormalization(x, x1, x2, x3, x4)",
       {"float[2,2,2] {-4,-3,0,3,-4,8,7,3}", "float[2] {1,2}", "float[2] {0,1}", "float[2] {3,4}",
        "float[1] {1}"},
       {},
       "[2] and [1]"},
  };
  for (const OpCase& c : cases) EXPECT_TRUE(holds_everywhere(c)) << c.name;
}

TEST(GroupNormalization, ScalesPerChannelFromOpset21) {
  const OpCase cases[] = {
      {"per group",
       18,
       "y = GroupNormalization<num_groups=2>(x, x1, x2)",
       {"float[1,4,2] {6,6,-4,9,-4,7,7,6}", "float[2] {1,2}", "float[2] {0,5}"},
       {"float[1,4,2] {0.35583,0.35583,-1.67748,0.965824,1.54935,6.29399,6.29399,5.86266}"}},
      {"per channel",
       21,
       "y = GroupNormalization<num_groups=2>(x, x1, x2)",
       {"float[1,4,2] {6,6,-4,9,-4,7,7,6}", "float[4] {1,2,3,4}", "float[4] {2,4,2,0}"},
       {"float[1,4,2] {2.35583,2.35583,0.645032,5.93165,-3.17597,3.94099,2.58799,1.72532}"}},
      {"per group too late",
       21,
       "y = GroupNormalization<num_groups=2>(x, x1, x2)",
       {"float[1,4,2] {6,6,-4,9,-4,7,7,6}", "float[2] {1,2}", "float[2] {1,2}"},
       {},
       "number of channels"},
      {"uneven groups",
       21,
       "y = GroupNormalization<num_groups=3>(x, x1, x2)",
       {"float[1,4,2] {6,6,-4,9,-4,7,7,6}", "float[4] {1,2,3,4}", "float[4] {1,2,3,4}"},
       {},
       "into 3 groups"},
      {"instances",
       7,
       "y = InstanceNormalization<epsilon=0.1>(x, x1, x2)",
       {"float[2,2,3] {3,4,-2,4,5,-3,4,2,9,1,0,5}", "float[2] {1,2}", "float[2] {0,5}"},
       {"float[2,2,3] "
        "{0.504353,0.882618,-1.38697,6.11949,6.67924,2.20127,-0.33774,-1.01322,1.35096,4.08394,3.16789,7."
        "74817}"}},
      {"no instances",
       22,
       "y = InstanceNormalization(x, x1, x2)",
       {"float[0,2,3] {}", "float[2] {1,2}", "float[2] {0,5}"},
       {"float[0,2,3] {}"}},
  };
  for (const OpCase& c : cases) EXPECT_TRUE(holds_everywhere(c)) << c.name;
}

TEST(LayerNormalization, TrailingAxes) {
  const OpCase cases[] = {
      {"with statistics",
       17,
       "y, y1, y2 = LayerNormalization<axis=1>(x, x1, x2)",
       {"float[2,2,2] {-4,-3,0,3,-4,8,7,3}", "float[2,2] {8,-3,-3,-2}", "float[2,2] {0,3,3,1}"},
       {"float[2,2,2] {-8.76356,5.19089,1.90456,-1.92119,-12.72,0.138006,0.774005,1.212}",
        "float[2,1,1] {-1,3.5}", "float[2,1,1] {0.365148,0.212}"}},
      {"scale broadcasts",
       17,
       "y = LayerNormalization<axis=-2>(x, x1)",
       {"float[2,2,2] {-4,-3,0,3,-4,8,7,3}", "float[2] {1,2}"},
       {"float[2,2,2] {-1.09544,-1.46059,0.365148,2.92119,-1.59,1.908,0.741998,-0.212}"}},
      {"scale too long",
       17,
       "y = LayerNormalization(x, x1)",
       {"float[2,2,2] {-4,-3,0,3,-4,8,7,3}", "float[3] {1,2,3}"},
       {},
       "does not broadcast"},
      {"root mean square",
       23,
       "y = RMSNormalization<axis=1>(x, x1)",
       {"float[2,2,2] {-4,-3,0,3,-4,8,7,3}", "float[2,2] {1,2,3,4}"},
       {"float[2,2,2] {-1.37199,-2.05798,0,4.11596,-0.681005,2.72402,3.57528,2.04302}"}},
  };
  for (const OpCase& c : cases) EXPECT_TRUE(holds_everywhere(c)) << c.name;
}

TEST(Normalization, OtherKinds) {
  const OpCase cases[] = {
      {"local response",
       13,
       "y = LRN<size=3, alpha=0.5, bias=2.0>(x)",
       {"float[1,4,1,2] {8,5,-2,0,-2,-2,7,9}"},
       {"float[1,4,1,2] {1.14653,1.27771,-0.276334,0,-0.320263,-0.248064,1.17227,1.11629}"}},
      {"an even size looks ahead",
       13,
       "y = LRN<size=2, alpha=2.0, beta=1.0, bias=0.0>(x)",
       {"float[1,2,1] {1,2}"},
       {"float[1,2,1] {0.2,0.5}"}},
      {"l1",
       7,
       "y = LpNormalization<p=1, axis=0>(x)",
       {"float[2,2] {2,-1,7,-2}"},
       {"float[2,2] {0.222222,-0.333333,0.777778,-0.666667}"}},
      {"l2 of zeros", 22, "y = LpNormalization(x)", {"float[2,2] {3,4,0,0}"}, {"float[2,2] {0.6,0.8,0,0}"}},
      {"mean and variance",
       9,
       "y = MeanVarianceNormalization(x)",
       {"float[2,2,1,2] {-3,-1,1,0,-1,-1,4,3}"},
       {"float[2,2,1,2] {-1.73205,0.57735,-0.632456,-1.26491,0.57735,0.57735,1.26491,0.632456}"}},
      {"epsilon follows the root",
       29,
       "y = MeanVarianceNormalization<axes=[-1], epsilon=2.0>(x)",
       {"float[2,2] {1,5,3,3}"},
       {"float[2,2] {-0.5,0.5,0,0}"}},
  };
  for (const OpCase& c : cases) EXPECT_TRUE(holds_everywhere(c)) << c.name;
}

}  // namespace
}  // namespace nnferry
