// Expected values are worked from the specification. tests/judged compares with ONNX Runtime.
#include "support/op_case.h"

namespace nnferry {
namespace {

constexpr const char* kImage = "float[1,1,2,2] {1,2,3,4}";

TEST(GridSample, EveryVersion) {
  const OpCase cases[] = {
      {"the center, and a corner that is mostly padding",
       16,
       R"(y = GridSample<mode="bilinear">(x, x1))",
       {kImage, "float[1,1,2,2] {0,0,1,-1}"},
       {"float[1,1,1,2] {2.5,0.5}"}},
      {"one spatial axis",
       20,
       "y = GridSample<align_corners=1>(x, x1)",
       {"float[1,1,3] {1,2,4}", "float[1,2,1] {0.5,-1}"},
       {"float[1,1,2] {3,1}"}},
      {"nearest moves any type",
       22,
       R"(y = GridSample<mode="nearest">(x, x1))",
       {R"(string[1,1,2] {"a","b"})", "float[1,2,1] {0.5,3}"},
       {R"(string[1,1,2] {"b",""})"}},
      {"far away",
       22,
       R"(y = GridSample<padding_mode="border">(x, x1))",
       {kImage, "float[1,1,1,2] {1e30,-1e30}"},
       {"float[1,1,1,1] {2}"}},
      {"no pixels",
       22,
       R"(y = GridSample<padding_mode="reflection">(x, x1))",
       {"float[1,1,0] {}", "float[1,1,1] {0}"},
       {"float[1,1,1] {0}"}},
      {"the modes were renamed",
       20,
       R"(y = GridSample<mode="bilinear">(x, x1))",
       {kImage, "float[1,1,1,2] {0,0}"},
       {},
       "none of linear"},
      {"too few coordinates",
       20,
       "y = GridSample(x, x1)",
       {kImage, "float[1,1,1,1] {0}"},
       {},
       "the grid's last axis"},
  };
  for (const OpCase& c : cases) EXPECT_TRUE(holds_everywhere(c)) << c.name;
}

TEST(AffineGrid, ShiftsThePixelCenters) {
  const std::string theta = "float[1,2,3] {1,0,1,0,1,0}";
  const OpCase cases[] = {
      {"one row",
       20,
       "y = AffineGrid(x, x1)",
       {theta, "int64[4] {1,3,1,2}"},
       {"float[1,1,2,2] {0.5,0,1.5,0}"}},
      {"no rows", 20, "y = AffineGrid(x, x1)", {theta, "int64[4] {1,3,0,2}"}, {"float[1,0,2,2] {}"}},
      {"a volume",
       20,
       "y = AffineGrid(x, x1)",
       {theta, "int64[5] {1,3,1,1,1}"},
       {},
       "the matrices of 'theta'"},
  };
  for (const OpCase& c : cases) EXPECT_TRUE(holds_everywhere(c)) << c.name;
}

TEST(DeformConv, MovesItsTaps) {
  const std::string x = "float[1,1,3] {1,2,4}";
  const OpCase cases[] = {
      {"one spatial axis",
       19,
       "y = DeformConv(x, x1, x2)",
       {x, "float[1,1,1] {2}", "float[1,1,3] {0.5,-1,0.5}"},
       {"float[1,1,3] {3,2,4}"}},
      {"too few offsets",
       22,
       "y = DeformConv(x, x1, x2)",
       {x, "float[1,1,1] {2}", "float[1,1,2] {0,0}"},
       {},
       "the offsets' shape"},
  };
  for (const OpCase& c : cases) EXPECT_TRUE(holds_everywhere(c)) << c.name;
}

TEST(RoiAlign, ShiftsByHalfAPixelFromOpset16) {
  const std::string node = "y = RoiAlign(x, x1, x2)";
  const std::string region = "float[1,4] {0,0,1,1}";
  const OpCase cases[] = {
      {"unshifted", 10, node, {kImage, region, "int64[1] {0}"}, {"float[1,1,1,1] {2.5}"}},
      {"shifted", 16, node, {kImage, region, "int64[1] {0}"}, {"float[1,1,1,1] {1}"}},
      {"no regions", 22, node, {kImage, "float[0,4] {}", "int64[0] {}"}, {"float[0,1,1,1] {}"}},
      {"no such image", 22, node, {kImage, region, "int64[1] {1}"}, {}, "in image 1, but the batch has 1"},
      {"a vast region", 22, node, {kImage, "float[1,4] {0,0,1e20,1}", "int64[1] {0}"}, {}, "needs more than"},
  };
  for (const OpCase& c : cases) EXPECT_TRUE(holds_everywhere(c)) << c.name;
}

TEST(MaxRoiPool, IncludesBothCorners) {
  const std::string node = "y = MaxRoiPool<pooled_shape=[1,2]>(x, x1)";
  const OpCase cases[] = {
      {"by columns", 1, node, {kImage, "float[1,5] {0,0,0,1,1}"}, {"float[1,1,1,2] {3,4}"}},
      {"an empty bin is zero", 22, node, {kImage, "float[1,5] {0,1,0,2,0}"}, {"float[1,1,1,2] {2,0}"}},
      {"no such image", 22, node, {kImage, "float[1,5] {-1,0,0,1,1}"}, {}, "in image -1"},
  };
  for (const OpCase& c : cases) EXPECT_TRUE(holds_everywhere(c)) << c.name;
}

TEST(NonMaxSuppression, KeepsTheBestOfOverlappingBoxes) {
  const std::string boxes = "float[1,3,4] {0,0,2,2, 0,0,2,1, 5,5,4,4}";
  const std::string scores = "float[1,1,3] {0.5,0.9,0.1}";
  const std::string node = "y = NonMaxSuppression(x, x1, x2, x3)";
  const OpCase cases[] = {
      {"above the threshold",
       10,
       node,
       {boxes, scores, "int64 {9}", "float {0.4}"},
       {"int64[2,3] {0,0,1,0,0,2}"}},
      {"at the threshold",
       11,
       node,
       {boxes, scores, "int64 {2}", "float {0.5}"},
       {"int64[2,3] {0,0,1,0,0,0}"}},
      {"none by default", 11, "y = NonMaxSuppression(x, x1)", {boxes, scores}, {"int64[0,3] {}"}},
      {"too few scores",
       11,
       "y = NonMaxSuppression(x, x1)",
       {boxes, "float[1,1,1] {1}"},
       {},
       "the boxes' shape"},
  };
  for (const OpCase& c : cases) EXPECT_TRUE(holds_everywhere(c)) << c.name;
}

}  // namespace
}  // namespace nnferry
