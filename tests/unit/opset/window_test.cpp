#include <gtest/gtest.h>

#include "support/op_case.h"

namespace nnferry {
namespace {

const std::string kFivePixels = "float[1,1,5] {1,2,3,4,5}";
const std::string kFour = "float[1,1,4] {1,2,3,4}";

TEST(PoolSteps, CeilModeBecomesPaddingWhateverTheSize) {
  const OpCase cases[] = {
      {"maximum",
       22,
       "y = MaxPool<kernel_shape=[2], strides=[2], ceil_mode=1>(x)",
       {kFivePixels},
       {"float[1,1,3] {2,4,5}"}},
      {"no window starts in the padding",
       22,
       "y = MaxPool<kernel_shape=[1], strides=[2], ceil_mode=1>(x)",
       {kFour},
       {"float[1,1,2] {1,3}"}},
      {"only stated padding counts",
       22,
       "y = AveragePool<kernel_shape=[2], strides=[2], pads=[1,0], ceil_mode=1, count_include_pad=1>(x)",
       {kFour},
       {"float[1,1,3] {0.5,2.5,4}"}},
  };
  for (const OpCase& c : cases) {
    for (const Inputs form : {Inputs::kFixed, Inputs::kSymbolic})
      EXPECT_TRUE(moves_to(c, {7}, form)) << c.name;
  }
}

TEST(ResizeSteps, KeepTheOldSampling) {
  const OpCase cases[] = {
      {"two scales",
       1,
       "y = Upsample<height_scale=1.0, width_scale=2.0, mode=\"bilinear\">(x)",
       {"float[1,1,1,2] {1,3}"},
       {"float[1,1,1,4] {1,2,3,3}"}},
      {"one axis grows and one shrinks",
       10,
       "y = Resize(x, x1)",
       {"float[1,4] {1,2,3,4}", "float[2] {2,0.75}"},
       {"float[2,3] {1,3,4,1,3,4}"}},
      {"centres without the shift back",
       11,
       "y = Resize<coordinate_transformation_mode=\"tf_half_pixel_for_nn\", nearest_mode=\"ceil\">(x, x1, "
       "x2)",
       {"float[2] {1,2}", "float[0] {}", "float[1] {2}"},
       {"float[4] {2,2,2,2}"}},
  };
  for (const OpCase& c : cases) {
    for (const int target : {7, 11, 19}) EXPECT_TRUE(moves_to(c, {target})) << c.name;
  }
  EXPECT_TRUE(moves_to(cases[1], {13}, Inputs::kFixed));
}

TEST(ResizeDecomposition, KeepsAnInfinityToItsNeighbours) {
  const OpCase c = {
      "",
      19,
      "y = Resize<mode=\"linear\", coordinate_transformation_mode=\"align_corners\">(x, , , x1)",
      {"float[2] {1,inf}", "int64[1] {3}"},
      {"float[3] {1,inf,inf}"}};
  EXPECT_TRUE(moves_to(c, {9}));
}

TEST(ResizeDecomposition, KeepsAnInfinityToItsNeighboursWithDynamicSizes) {
  const auto stretched = [](const std::string& attributes, const std::string& x, const std::string& y) {
    const std::string node = "y = Resize<coordinate_transformation_mode=\"align_corners\", " + attributes;
    return OpCase{attributes, 19, "size = Constant<value_ints=[5]>() " + node + ">(x, , , size)", {x}, {y}};
  };
  const OpCase cases[] = {
      stretched("mode=\"linear\"", "float[3] {1,3,inf}", "float[5] {1,2,3,inf,inf}"),
      stretched("mode=\"cubic\"", "float[3] {1,inf,3}", "float[5] {1,inf,inf,inf,3}"),
      stretched("mode=\"cubic\", cubic_coeff_a=0.0", "float[3] {1,3,inf}", "float[5] {1,2,3,inf,inf}"),
  };
  for (const OpCase& c : cases) {
    EXPECT_TRUE(holds_at_own_opset(c)) << c.name;
    for (const int opset : {9, 10}) EXPECT_TRUE(moves_to(c, {opset}, Inputs::kSymbolic)) << c.name;
  }
}

TEST(GridSampleDecomposition, ReadsZeroWhereACoordinateLiesAtNoPixel) {
  const std::pair<std::string, std::string> paddings[] = {
      {"zeros", "{0,0,0,4}"}, {"border", "{0,0,2,4}"}, {"reflection", "{0,0,0,4}"}};
  for (const auto& [padding, values] : paddings) {
    for (const char* mode : {"linear", "nearest", "cubic"}) {
      const OpCase c = {padding + ", " + mode,
                        20,
                        "y = GridSample<align_corners=1, mode=\"" + std::string(mode) +
                            "\", padding_mode=\"" + padding + "\">(x1, x)",
                        {"float[1,1,4,2] {nan,0, 0,nan, inf,-1, 1,1}", "float[1,1,2,2] {1,2,3,4}"},
                        {"float[1,1,1,4] " + values}};
      EXPECT_TRUE(holds_at_own_opset(c)) << c.name;
      for (const int opset : {7, 13}) EXPECT_TRUE(moves_to(c, {opset}, Inputs::kFixed)) << c.name;
    }
  }
}

TEST(WindowDecompositions, ReplaceExcludedOperators) {
  const std::pair<std::string, OpCase> cases[] = {
      {"GlobalAveragePool", {"", 22, "y = GlobalAveragePool(x)", {kFivePixels}, {"float[1,1,1] {3}"}}},
      {"GlobalMaxPool", {"", 22, "y = GlobalMaxPool(x)", {kFivePixels}, {"float[1,1,1] {5}"}}},
      {"GlobalLpPool", {"", 1, "y = GlobalLpPool<p=2.0>(x)", {"float[1,1,2] {3,-4}"}, {"float[1,1,1] {5}"}}},
      {"LpPool",
       {"",
        22,
        "y = LpPool<kernel_shape=[2], pads=[0,1]>(x)",
        {"float[1,1,2] {3,-4}"},
        {"float[1,1,2] {5,4}"}}},
      {"MaxUnpool",
       {"",
        22,
        "y = MaxUnpool<kernel_shape=[2], strides=[2]>(x, x1)",
        {"float[1,1,2] {7,8}", "int64[1,1,2] {1,2}"},
        {"float[1,1,4] {0,7,8,0}"}}},
      {"com.microsoft",
       {"",
        13,
        "y = com.microsoft.FusedConv<activation=\"Clip\", activation_params=[0.0,6.0]>(x, x1, x2, x3)",
        {kFour, "float[1,1,1] {2}", "float[1] {-3}", "float[1,1,4] {0,1,1,2}"},
        {"float[1,1,4] {0,2,4,6}"}}},
  };
  for (const auto& [name, c] : cases) EXPECT_TRUE(moves_to(c, {13, {name}})) << name;
}

}  // namespace
}  // namespace nnferry
