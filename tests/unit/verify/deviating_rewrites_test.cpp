#include "verify/static/deviating_rewrites.h"

#include <gtest/gtest.h>

#include "analysis/inference.h"
#include "base/codes.h"
#include "formats/onnx_text/onnx_text.h"
#include "opset/move_model.h"
#include "simplify/simplify.h"
#include "support/text_model.h"

namespace nnferry {
namespace {

std::string one_hot_of(std::string_view nodes) {
  return fmt::format(
      "g (int64[N] x, bool c) => (float[N,4] y) <int64 depth = {{4}}, float[2] values = {{0, 1}}> {{ {} }}",
      nodes);
}

std::vector<Problem> after_move(const Model& original, int opset) {
  Model moved = opset::move_model(original, {opset}).model;
  infer_facts(moved);
  return deviating_rewrites(original, moved);
}

std::vector<Problem> after_simplifying(std::string_view graph, int opset) {
  Model result = model_from(graph, opset);
  simplify::simplify_model(result);
  infer_facts(result);
  return deviating_rewrites(model_from(graph, opset), result);
}

TEST(DeviatingRewrites, AMoveAcrossTheVersionThatDiffersIsNamed) {
  const Model model = model_from(one_hot_of("[hot] y = OneHot(x, depth, values)"), 9);
  const std::vector<Problem> problems = after_move(model, 13);
  ASSERT_EQ(problems.size(), 1);
  EXPECT_EQ(problems[0].code, Code::kRuntimeDiffers);
  EXPECT_EQ(problems[0].where.node, "hot");
  EXPECT_TRUE(after_move(model, 10).empty());
}

TEST(DeviatingRewrites, IndicesThatAreNeverNegativeDoNotDeviate) {
  const std::string graph = one_hot_of("size = Abs(x) same = Identity(size) y = OneHot(same, depth, values)");
  EXPECT_TRUE(after_move(model_from(graph, 9), 13).empty());
  EXPECT_TRUE(after_move(model_from(one_hot_of("y = OneHot(x, depth, values)"), 13), 9).empty());
}

TEST(DeviatingRewrites, BranchesAreSearched) {
  const std::string graph = one_hot_of(R"(y = If(c) <
      then_branch = t () => (float[N,4] r) { r = OneHot(x, depth, values) },
      else_branch = e () => (float[N,4] s) { size = Abs(x) s = OneHot(size, depth, values) }>)");
  EXPECT_EQ(after_move(model_from(graph, 9), 13).size(), 1);
}

TEST(DeviatingRewrites, FunctionsAreSearched) {
  Model model = parse_onnx_text(R"(<ir_version: 8, opset_import: ["": 9, "local": 1]>
      g (int64[N] x) => (float[N,4] y) <int64 depth = {4}, float[2] values = {0, 1}> {
        y = local.Hot(x, depth, values)
      }
      <domain: "local", opset_import: ["": 9]> Hot (i, d, v) => (r) { r = OneHot(i, d, v) })");
  infer_facts(model);
  EXPECT_EQ(after_move(model, 17).size(), 1);
  EXPECT_TRUE(after_move(model, 10).empty());
}

TEST(DeviatingRewrites, RenamingMergingAndDroppingChangeNothing) {
  for (const std::string_view nodes :
       {"i = Identity(x) hot = OneHot(i, depth, values) y = Identity(hot)",
        "a = OneHot(x, depth, values) b = OneHot(x, depth, values) y = Add(a, b)",
        "unused = OneHot(x, depth, values) size = Abs(x) y = OneHot(size, depth, values)"}) {
    EXPECT_TRUE(after_simplifying(one_hot_of(nodes), 9).empty()) << nodes;
  }
}

TEST(DeviatingRewrites, ANewNodeIsNamed) {
  const std::string graph = one_hot_of("y = OneHot(x, depth, values)");
  EXPECT_EQ(deviating_rewrites(model_from(graph, 13), model_from(graph, 9)).size(), 1);
}

TEST(DeviatingRewrites, FoldingADeviatingShapeIsNamedThoughTheNodeStays) {
  constexpr std::string_view kGraph = R"(g (float[1,1,9] x) => (float[1,1,?] y, int64[3] sizes) {
    y = MaxPool<kernel_shape = [3], dilations = [2], auto_pad = "SAME_UPPER">(x)
    sizes = Shape(y)
  })";
  EXPECT_EQ(after_simplifying(kGraph, 17).size(), 1);
}

}  // namespace
}  // namespace nnferry
