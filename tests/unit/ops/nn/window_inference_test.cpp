#include <gtest/gtest.h>

#include "analysis/inference.h"
#include "formats/onnx_text/onnx_text.h"

namespace nnferry {
namespace {

std::string inferred_shape(std::string_view inputs, std::string_view nodes) {
  Model model = parse_onnx_text(
      fmt::format(R"(<ir_version: 10, opset_import: ["": 22]> g ({}) => (y) {{ {} }})", inputs, nodes));
  for (const Problem& problem : infer_facts(model)) return problem.text();
  return to_string(model.graph->output(0)->fact.shape.value());
}

TEST(WindowInference, SizesAreExpressionsInTheInputs) {
  EXPECT_EQ(
      inferred_shape("float[N,3,H,W] x, float[8,3,3,3] w", "y = Conv<strides=[2,1], pads=[1,1,1,1]>(x, w)"),
      "[N,8,(H+1)//2,W]");
  EXPECT_EQ(
      inferred_shape("float[N,3,H] x, float[3,8,4] w", "y = ConvTranspose<strides=[2], pads=[1,1]>(x, w)"),
      "[N,8,H*2]");
  EXPECT_EQ(inferred_shape("float[N,C,H] x", "y = MaxPool<kernel_shape=[3], strides=[2], ceil_mode=1>(x)"),
            "[N,C,H//2]");
}

TEST(WindowInference, ResizeFollowsExactScalesOnly) {
  EXPECT_EQ(
      inferred_shape("float[N,C,H,W] x", "s = Constant<value_floats=[1.0,2.0,0.5,0.7]>() y = Resize(x, , s)"),
      "[N,C*2,H//2,?]");
  EXPECT_EQ(inferred_shape("float[H,W] x, float[A,B] like", "s = Shape(like) y = Resize(x, , , s)"), "[A,B]");
}

TEST(WindowInference, RunTimeOperandsKeepTheRank) {
  EXPECT_EQ(inferred_shape("float[N,H] x, float[K] s", "y = Resize<axes=[1]>(x, , s)"), "[N,?]");
  EXPECT_EQ(inferred_shape("float[] x, float[8,3,3] w", "y = Conv<pads=[1,1]>(x, w)"), "[?,8,?]");
}

}  // namespace
}  // namespace nnferry
