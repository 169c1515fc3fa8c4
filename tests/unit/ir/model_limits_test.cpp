#include "ir/model_limits.h"

#include <gtest/gtest.h>

#include <string>

#include "formats/onnx_text/onnx_text.h"
#include "support/errors.h"

namespace nnferry {
namespace {

std::string function(const std::string& signature, const std::string& nodes) {
  return R"(<domain: "l", opset_import: ["": 17, "l": 1]> )" + signature + " (x) => (y) {" + nodes + "}";
}

int64_t count_of(const std::string& nodes, const std::string& functions) {
  const std::string graph = R"(<ir_version: 9, opset_import: ["": 17, "l": 1]> g (bool x) => (bool y))";
  return inlined_node_count(parse_onnx_text(graph + "{" + nodes + "}" + functions));
}

// f<N> stands for 10^N nodes.
std::string powers_of_ten() {
  std::string functions = function("f0", "y = Not(x)");
  for (int power = 1; power <= 7; ++power) {
    std::string calls;
    for (const char output : std::string("abcdefghiy"))
      calls += fmt::format(" {} = l.f{}(x)", output, power - 1);
    functions += function(fmt::format("f{}", power), calls);
  }
  return functions;
}

TEST(ModelLimits, TenMillionNodesAreTheMost) {
  EXPECT_EQ(count_of("y = l.f7(x)", powers_of_ten()), 10'000'000);
  EXPECT_TRUE(fails_with("limit of 10000000", [] { count_of("t = Not(x) y = l.f7(t)", powers_of_ten()); }));
  EXPECT_NO_THROW(require_node_count(10'000'000));
  EXPECT_TRUE(fails_with("limit of 10000000", [] { require_node_count(10'000'001); }));
}

constexpr const char* kBothBranches = "y = If(x) <then_branch: graph = @g, else_branch: graph = @g>";

TEST(ModelLimits, AGraphGivenAsAnAttributeCountsWhereverItIsUsed) {
  const std::string functions = powers_of_ten() + function("twice <g>", kBothBranches) +
                                function("pass <h>", "y = l.twice<g: graph = @h>(x)");
  EXPECT_EQ(count_of("y = l.twice<g = b () => (bool r) { r = l.f2(x) }>(x)", functions), 201);
  EXPECT_EQ(count_of("y = l.pass<h = b () => (bool r) { r = l.f2(x) }>(x)", functions), 201);
}

TEST(ModelLimits, ADefaultGraphCountsUnlessAnotherIsGiven) {
  const std::string functions =
      powers_of_ten() + function("twice <g: graph = b () => (bool r) { r = l.f1(x) }>", kBothBranches);
  EXPECT_EQ(count_of("y = l.twice(x)", functions), 21);
  EXPECT_EQ(count_of("y = l.twice<g = b () => (bool r) { r = Not(x) }>(x)", functions), 3);
}

TEST(ModelLimits, RecursionThroughADefaultGraphIsFound) {
  const std::string functions =
      function("twice <g: graph = b () => (bool r) { r = l.twice(x) }>", kBothBranches);
  EXPECT_TRUE(fails_with("'twice' calls itself", [&] { count_of("y = l.twice(x)", functions); }));
}

TEST(ModelLimits, DepthIsFoundBehindAFunctionThatWasMetBefore) {
  std::string functions = function("f1", "y = Not(x)");
  std::string shallow_first;
  for (int depth = 2; depth <= kMaxCallDepth + 1; ++depth) {
    functions += function(fmt::format("f{}", depth), fmt::format("y = l.f{}(x)", depth - 1));
    shallow_first += fmt::format("t{0} = l.f{0}(x) ", depth - 1);
  }
  EXPECT_EQ(count_of(shallow_first + "y = Not(x)", functions), 129);
  EXPECT_TRUE(fails_with("limit of 128", [&] { count_of(shallow_first + "y = l.f129(x)", functions); }));
}

}  // namespace
}  // namespace nnferry
