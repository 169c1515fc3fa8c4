// What inference finds where sizes are symbols and shapes are computed.
#include <gtest/gtest.h>

#include "analysis/inference.h"
#include "formats/onnx_text/onnx_text.h"

namespace nnferry {
namespace {

// The fact of `y`. The nodes may use the inputs, a few constants, the shape `s` of x and its sizes `n` and
// `m`.
Fact tracked_fact(const std::string& nodes) {
  Model model = parse_onnx_text(R"(<ir_version: 8, opset_import: ["": 18]>
      test (float[N,M,6] x, int64[1] k) => (y)
      <int64[1] zero = {0}, int64[1] one = {1}, int64[1] two = {2}, int64[1] minus = {-1},
       int64[1] last = {9223372036854775807}, int64[1] first = {-9223372036854775808}> {
        s = Shape(x) n = Gather(s, zero) m = Gather(s, one) )" +
                                nodes + "}");
  for (const Problem& problem : infer_facts(model)) ADD_FAILURE() << problem.text();
  return model.graph->output(0)->fact;
}

std::string text_of(const std::optional<std::vector<Dim>>& dims) {
  return dims ? to_string(*dims) : "unknown";
}

struct Claim {
  std::string nodes;
  std::string expected;
};

TEST(SymbolicElements, FollowsElementsThroughArithmeticAndLogic) {
  const Claim claims[] = {
      {"y = Size(x)", "[M*N*6]"},
      {"y = ReduceProd(s)", "[M*N*6]"},
      {"y = ReduceSum(s)", "[M+N+6]"},
      {"t = Add(s, one) y = Div(t, two)", "[(N+1)//2,(M+1)//2,3]"},
      {"t = Neg(n) u = Div(t, two) y = Neg(u)", "[N//2]"},
      {"t = Mul(n, two) y = Mod(t, two)", "[0]"},
      {"t = Neg(s) y = Abs(t)", "[N,M,6]"},
      {"y = Max(s, zero)", "[N,M,6]"},
      {"t = Concat<axis=0>(n, minus) e = Equal(t, minus) y = Where(e, one, t)", "[N,1]"},
      {"t = Less(n, zero) u = Not(t) e = Equal(n, m) v = Or(u, e) y = Cast<to=7>(v)", "[1]"},
      {"e = Equal(n, m) y = Where(e, one, two)", "[?]"},
      {"t = Cast<to=6>(s) y = Cast<to=7>(t)", "[N,M,6]"},
      {"y = Cast<to=3>(s)", "[?,?,6]"},
      {"t = Concat<axis=0>(n, last) y = Cast<to=6>(t)", "[N,-1]"},
      {"y = Tile(n, two)", "[N,N]"},
      {"y = Slice(s, minus, first, zero, minus)", "[6,M,N]"},
      {"y = Concat<axis=0>(k, m)", "[?,M]"},
  };
  for (const Claim& claim : claims)
    EXPECT_EQ(text_of(tracked_fact(claim.nodes).elements()), claim.expected) << claim.nodes;
}

TEST(SymbolicElements, ResolvesComputedShapes) {
  const Claim claims[] = {
      {"t = Concat<axis=0>(n, minus) y = Reshape(x, t)", "[N,M*6]"},
      {"t = Concat<axis=0>(zero, minus, two) y = Reshape(x, t)", "[N,M*3,2]"},
      {"t = Concat<axis=0>(k, m, two) y = Reshape(x, t)", "[?,M,2]"},
      {"y = ConstantOfShape(s)", "[N,M,6]"},
      {"y = Expand(one, s)", "[N,M,6]"},
      {"y = Tile(x, s)", "[N*N,M*M,36]"},
      {"a = Squeeze(zero) b = Squeeze(n) c = Squeeze(two) y = Range(a, b, c)", "[(N+1)//2]"},
      {"y = Slice(x, one, last)", "[max(N-1,0),M,6]"},
      {"y = Slice(x, zero, n)", "[N,M,6]"},
      {"y = Slice(x, minus, last)", "[min(N,1),M,6]"},
      {"y = Slice(x, minus, first, zero, minus)", "[N,M,6]"},
      {"h = Div(m, two) y = Slice(x, zero, h, one)", "[N,M//2,6]"},
      {"a = Cast<to=6>(zero) b = Constant<value=int32[1] {2147483647}>() y = Slice(x, a, b)", "[N,M,6]"},
      {"p = Concat<axis=0>(one, m) y = Pad(x, p, , zero)", "[M+N+1,M,6]"},
  };
  for (const Claim& claim : claims)
    EXPECT_EQ(text_of(tracked_fact(claim.nodes).shape), claim.expected) << claim.nodes;
}

TEST(SymbolicElements, KeepsWhatRunTimeOperandsCannotChange) {
  const Claim claims[] = {
      {"y = Slice(x, zero, k, one)", "[N,?,6]"},
      {"y = Slice(x, zero, one, k)", "[?,?,?]"},
      {"y = ReduceSum<keepdims=0>(x, k)", "[?,?]"},
      {"y = Unsqueeze(x, k)", "[?,?,?,?]"},
      {"y = CumSum(x, k)", "[N,M,6]"},
      {"y = Squeeze(x)", "unknown"},
  };
  for (const Claim& claim : claims)
    EXPECT_EQ(text_of(tracked_fact(claim.nodes).shape), claim.expected) << claim.nodes;
}

TEST(SymbolicElements, LeavesARandomMaskToTheRun) {
  const Fact fact =
      tracked_fact(R"(data = Constant<value_floats=[1.0, 2.0]>() training = Constant<value=bool {1}>()
                               y = Dropout(data, , training))");
  EXPECT_EQ(fact.text(), "float[2]");
  EXPECT_FALSE(fact.constant);
}

}  // namespace
}  // namespace nnferry
