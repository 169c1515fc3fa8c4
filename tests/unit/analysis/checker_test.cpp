#include "analysis/checker.h"

#include <gtest/gtest.h>

#include "support/text_model.h"

namespace nnferry {
namespace {

std::string violations_of(std::string_view graph) {
  Model model = model_from(graph);
  return Error(ErrorKind::kCheckFailed, check_model(model).violations).what();
}

TEST(Checker, AcceptsAValidModel) {
  EXPECT_EQ(violations_of("g (float[N] x) => (float[N] y) { y = Relu(x) }"), "");
}

TEST(Checker, NamesEachFault) {
  const std::pair<const char*, const char*> cases[] = {
      {"y = Relu(nowhere)", "input 'nowhere' is defined nowhere"},
      {"y = Relu(z) z = Relu(x)", "input 'z' is defined only by a later node"},
      {"y = Relu(x) y = Relu(x)", "'y' is defined twice"},
      {"z = Relu(x)", "output 'y': nothing defines it"},
      {"y = Gelu(x)", "opset 17 has no such operator; it came with opset 20"},
      {"y = SimplifiedLayerNormalization(x, x)", "opset 17 has no such operator"},
      {"y = Relu<alpha = 1.0>(x)", "no attribute 'alpha'"},
      {"y = Softmax<axis = 1.0>(x)", "'axis' must be of type int, not float"},
      {"y = Concat(x, x)", "attribute 'axis' is missing"},
      {"y = Add(x)", "input 'B' is missing"},
      {"y = Not(x)", "must be one of: bool"},
      {"y = Softmax<axis = 1>(x)", "axis 1 is outside [-1, 0]"},
      {"y = Concat<axis = 0>(x, x)", "'y' is declared float[2], but is float[4]"},
      {"y = other.Thing(x)", "its domain 'other' is not imported"},
  };
  for (const auto& [nodes, expected] : cases) {
    const std::string found = violations_of(fmt::format("g (float[2] x) => (float[2] y) {{ {} }}", nodes));
    EXPECT_NE(found.find(expected), std::string::npos) << nodes << ": " << found;
  }
}

TEST(Checker, ListsAllViolationsAtOnce) {
  Model model =
      model_from("g (float[2] x) => (float[2] y, float[2] z) { y = Add(x) z = Softmax<axis = 3>(x) }");
  EXPECT_EQ(check_model(model).violations.size(), 2);
}

std::string violations_in_branch(std::string_view condition, std::string_view nodes) {
  return violations_of(fmt::format(R"(g (float[2,3] x, bool open) => (float[?,?] y) <bool never = {{0}}> {{
      y = If({}) <then_branch = a () => (float[?,?] t) {{ {} }},
                  else_branch = b () => (float[?,?] e) {{ e = Relu(x) }}> }})",
                                   condition, nodes));
}

TEST(Checker, FindsWrongTypesAndAttributesInAnyBranch) {
  for (const char* condition : {"open", "never"}) {
    EXPECT_NE(violations_in_branch(condition, "t = Not(x)").find("(Not-1)"), std::string::npos);
    EXPECT_NE(violations_in_branch(condition, "t = Mod<fmod = 2>(x, x)").find("'fmod'"), std::string::npos);
  }
}

TEST(Checker, MindsShapesOnlyInABranchThatMayBeTaken) {
  EXPECT_NE(violations_in_branch("open", "t = MatMul(x, x)").find("cannot multiply"), std::string::npos);
  EXPECT_EQ(violations_in_branch("never", "t = MatMul(x, x)"), "");
}

TEST(Checker, LooksInsideFunctions) {
  const std::tuple<int, const char*, const char*> cases[] = {
      {17, "r = Not(v)", "(Not-1), called by node"},
      {17, "r = MatMul(v, v)", "cannot multiply"},
      {17, "r = local.F(v)", "'F' calls itself"},
      {17, "r = Softmax<axis: int = @missing>(v)", "'missing', which no function around it declares"},
      {11, "r = Softmax(v)", "has another version"},
  };
  for (const auto& [opset, nodes, expected] : cases) {
    const std::string found =
        violations_of(fmt::format(R"(g (float[2,3] x) => (float[2,3] y) {{ y = local.F(x) }}
        <domain: "local", opset_import: ["": {}, "local": 1]> F (v) => (r) {{ {} }})",
                                  opset, nodes));
    EXPECT_NE(found.find(expected), std::string::npos) << nodes << ": " << found;
  }
}

}  // namespace
}  // namespace nnferry
