#include "target/legality.h"

#include <gtest/gtest.h>

#include "stored_profile.h"
#include "support/text_model.h"
#include "target/model_check.h"

namespace nnferry::target {
namespace {

Model model_with(const std::string& nodes, int opset = 17) {
  return model_from(R"(
      g (float[1,1,4,4] x, float[1,1,2,2] k, float[4] v, float[1,1,1,1,2] five, double[4] d, int32[4] i, int64[4] l,
         bool[4] b) => (y)
      <float[1,1,2,2] w = {1,2,3,4}, float[1,1,2] w3 = {1,2}, float[1,1,4] x3 = {1,2,3,4}, float c = {2}> {)" +
                        nodes + "}",
                    opset);
}

// Of the node that computes `value`; empty if it is legal.
std::string reason_in(const Model& model, std::string_view value = "y") {
  const std::optional<Violation> violation =
      why_illegal(stored_profile(), *value_named(model, value).producer());
  return violation ? violation->what : "";
}

TEST(Legality, SaysWhyANodeIsNotLegal) {
  const std::pair<const char*, const char*> cases[] = {
      {"y = Relu(five)", ""},
      {"y = Tanh(x)", ""},
      {"y = Tanh(five)", "board takes it with rank 0 to 4, not 5"},
      {"y = Erf(x)", "board lacks Erf"},
      {"y = Constant<value = float[1,1,1,1,1] {1}>()", ""},
      {"y = Conv<strides=[2,2], dilations=[1,1]>(x, w)", ""},
      {"y = Conv(x, k)", "board needs 'W' to be constant"},
      {"y = Conv(x3, w3)", "board takes 'W' with rank 4, not 3"},
      {"y = Conv<strides=[1,2]>(x, w)", "board takes 'strides' as [1,1] or [2,2], not as [1,2]"},
      {"y = Conv<dilations=[1,2]>(x, w)", "board takes 'dilations' as 1, not as [1,2]"},
      {"y = Gather(v, i)", ""},
      {"y = Gather(v, l)", "board takes 'indices' as int32, not as int64"},
      {"y = Gather(d, i)", "board takes 'data' as float, not as double"},
      {"y = Where(b, v, v)", ""},
      {"y = Where(b, i, i)", "board takes 'X' as float, not as int32"},
      {"y = LeakyRelu<alpha=0.1>(x)", ""},
      {"y = LeakyRelu(x)", "board takes 'alpha' as 0.1, not as 0.01"},
      {"y = MaxPool<kernel_shape=[2,2]>(x)", ""},
      {"y, z = MaxPool<kernel_shape=[2,2]>(x)", "board takes it only without 'Indices'"},
      {"y = MaxPool<kernel_shape=[2,2], storage_order=0>(x)", "board takes it only without 'storage_order'"},
      {"y = Softmax(x)", ""},
      {"y = Softmax<axis=1>(x)", "board takes 'axis' as -1, not as 1"},
      {"s = HardSigmoid(x) y = Mul(s, x)",
       "board must not get Mul(HardSigmoid(_), x): it gives wrong values"},
      {"s = HardSigmoid(x) y = Mul(x, s)", ""},
      {"s = HardSigmoid(x) y = Mul(s, c)", ""},
      {"n = Neg(x) y = Sub(x, n)", "board must not get Add|Sub(x, Neg(x))"},
      {"n = Neg(v) y = Sub(x, n)", ""},
      {"p = Constant<value_ints=[1,0]>() y = Pad(v, p)", ""},
      {"p = Constant<value_ints=[1,-2]>() y = Pad(v, p)",
       "board takes 'pads' with values of 0 or more, not -2"},
      {"y = PRelu(x, v)", "board must not get PRelu(_, s)"},
      {"y = PRelu(x, c)", ""},
      {"y = Selu<gamma=1.0>(x)", "board must not get y=Selu(_)"},
      {"y = Selu<gamma=1.0, alpha=1.0>(x)", ""},
      {"y = Selu(x)", ""},
      {"e = Elu(x) y = Abs(e)", "board must not get Abs(e=Elu())"},
      {"e = Elu(v) y = Abs(e)", ""},
      {"e = Elu<alpha=2.0>(x) y = Abs(e)", ""},
  };
  for (const auto& [nodes, reason] : cases) EXPECT_EQ(reason_in(model_with(nodes)), reason) << nodes;
}

TEST(Legality, JudgesANodeAtItsOwnVersion) {
  EXPECT_EQ(reason_in(model_with("y = Softmax<axis=1>(x)", 11)), "");
  EXPECT_EQ(reason_in(model_with("y = Tanh(x)", 20)), "");
  EXPECT_EQ(reason_in(model_with("y = Gelu(x)", 20)), "board lacks version 20 of Gelu");
}

TEST(Legality, APatternCountsAgainstEachNodeButIsListedOnce) {
  const Model model = model_with("s = HardSigmoid(x) lone = HardSigmoid(x) y = Mul(s, lone)");
  EXPECT_EQ(reason_in(model, "s"), reason_in(model, "y"));
  EXPECT_EQ(reason_in(model, "lone"), "");
  const std::vector<Problem> problems = illegal_nodes(stored_profile(), model);
  ASSERT_EQ(problems.size(), 1);
  EXPECT_EQ(problems.front().where.op, "Mul");
}

TEST(Legality, JudgesAChangeOfTypeBeforeItIsMade) {
  const Model model = model_with("y = Where(b, v, v)");
  const Value& y = value_named(model, "y");
  EXPECT_TRUE(why_illegal(stored_profile(), *y.producer(), {{&y}, DType::kFloat16}));
}

}  // namespace
}  // namespace nnferry::target
