#include <gtest/gtest.h>

#include "support/simplified.h"
#include "support/text_model.h"

namespace nnferry {
namespace {

// For graphs that cannot be run to their end.
std::string simplified_without_running(std::string_view graph) {
  Model model = model_from(graph);
  simplify::simplify_model(model);
  return operators_of(*model.graph);
}

TEST(ConstantsPass, StoresConstantNodesAndWhatFollowsFromThem) {
  const char* graph = R"(g (float[2] x) => (float[2] y) {
    c = Constant<value = float[2] {1, 4}>() r = Sqrt(c) y = Pow(x, r) })";
  for (const int opset : {7, 17}) EXPECT_EQ(simplified(graph, opset), "Pow");
  EXPECT_EQ(simplified(graph, 17, {.skipped = {"constants"}}), "Constant Sqrt Pow");
}

TEST(ConstantsPass, LeavesANodeForAConstantOutput) {
  EXPECT_EQ(simplified("g (float[2,3] x) => (int64[2] y) { r = Relu(x) y = Shape(r) }"), "Identity");
}

TEST(ConstantsPass, GrowthCountsWhatIsFreed) {
  const char* tile = R"(g (float[1] x) => (float[200] y) <float[2] w = {1, 2}, int64[1] n = {100}> {
    t = Tile(w, n) y = Pow(x, t) })";
  EXPECT_EQ(simplified(tile, 17, {.max_growth = 784}), "Pow");
  EXPECT_EQ(simplified(tile, 17, {.max_growth = 783}), "Tile Pow");
  EXPECT_EQ(simplified(R"(g (float[2,2] x) => (float[2,2] y) <float[2,2] w = {1, 2, 3, 4}> {
    t = Transpose(w) y = Pow(x, t) })",
                       17, {.max_growth = 0}),
            "Pow");
  EXPECT_EQ(simplified(R"(g (float[2] x) => (float[2] y) <float[2] w = {1, 2}> {
    t = Exp(w) p = Pow(x, t) y = Pow(p, w) })",
                       17, {.max_growth = 0}),
            "Exp Pow Pow");
}

TEST(ConstantsPass, DecidesBeforeAllocating) {
  EXPECT_EQ(simplified_without_running(R"(g (float x) => (float[A,B] y) <int64[2] n = {1000000, 1000000}> {
    c = ConstantOfShape(n) y = Pow(x, c) })"),
            "ConstantOfShape Pow");
}

TEST(ConstantsPass, LeavesDefaultsRandomOperatorsAndDequantizedWeights) {
  EXPECT_EQ(simplified("g (float[1] x, float[1] w = {2}) => (float[1] y) { e = Exp(w) y = Pow(x, e) }"),
            "Exp Pow");
  EXPECT_EQ(simplified("g (float[2] x) => (float[2] y) { r = RandomUniform<shape = [2]>() y = Pow(x, r) }"),
            "RandomUniform Pow");
  EXPECT_EQ(simplified(R"(g (float[2] x) => (float[2] y) <int8[2] w = {1, 2}, float s = {0.5}> {
    d = DequantizeLinear(w, s) e = Exp(d) y = Pow(x, e) })"),
            "DequantizeLinear Exp Pow");
}

std::string counting_loop(const std::string& trips) {
  return "g (float x) => (float y) <int64 n = {" + trips + R"(}, bool go = {1}, float start = {0.5}> {
    total = Loop(n, go, start) <body = b (int64 i, bool c, float v) => (bool d, float w) {
      d = Identity(c) w = Cos(v) }>
    y = Pow(x, total) })";
}

TEST(ConstantsPass, RunsALoopOnlyWithinItsBudget) {
  EXPECT_EQ(simplified(counting_loop("0")), "Pow");
  EXPECT_EQ(simplified(counting_loop("50")), "Pow");
  EXPECT_EQ(simplified_without_running(counting_loop("9223372036854775807")), "Loop Pow");
}

TEST(ConstantsPass, LeavesALoopThatNeverStacksAnything) {
  EXPECT_EQ(simplified(R"(g (float x) => (float[0,2] y) <int64 n = {0}, bool go = {1}, float[2] k = {1, 2}> {
    y = Loop(n, go) <body = b (int64 i, bool c) => (bool d, float[2] w) { d = Identity(c) w = Cos(k) }> })"),
            "Loop");
}

}  // namespace
}  // namespace nnferry
