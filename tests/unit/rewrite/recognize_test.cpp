#include "rewrite/recognize/recognize.h"

#include <gtest/gtest.h>

#include <map>

#include "support/text_model.h"

namespace nnferry {
namespace {

constexpr std::string_view kConstants = R"(<
  float half = {0.5}, float one = {1}, float two = {2}, float three = {3}, float six = {6}, float zero = {0},
  float root2 = {1.4142135}, float[1,1,1] root_half = {0.70710678}, float rough = {1.414}, int64 cube = {3},
  float slope = {0.7978846}, float cubic = {0.044715}, float steep = {-1.5957691}, float bent = {-0.07135481},
  float eps = {0.25}, float minus_half = {-0.5}, float[3] g = {1,2,3}, float[3] b = {4,5,6},
  float[2,1] tall = {1,2}>)";

// What the recognisers make of the node that gives `y`.
std::string recognized(const std::string& nodes, const std::string& more_outputs = "") {
  const Model model = model_from("g (float[2,3] x, float[2,3] z) => (float y" + more_outputs + ") " +
                                 std::string(kConstants) + "{" + nodes + "}");
  std::map<const Value*, Tensor> tensors;
  for (const Value* value : model.graph->initializers()) tensors[value] = value->initial_tensor();
  const auto constants = [&](const Value* value) {
    return tensors.contains(value) ? &tensors[value] : nullptr;
  };
  const Node& last = *value_named(model, "y").producer();
  const auto text = [&](const std::string& op, const Match& match) {
    EXPECT_EQ(match.nodes.back(), &last);
    return op + "(" + match.input->name() + ") of " + std::to_string(match.nodes.size());
  };
  if (const auto gelu = match_gelu(last, constants)) return text(gelu->approximates ? "tanh" : "erf", *gelu);
  if (const auto swish = match_hard_swish(last, constants)) return text("swish", *swish);
  const auto norm = match_normalization(last, constants);
  if (!norm || norm->first_axis(2) != 1) return "";
  EXPECT_EQ(norm->epsilon, 0.25);
  return text(norm->centers ? "layer" : "rms", *norm) + (norm->scale ? " *" + norm->scale->name() : "") +
         (norm->bias ? " +" + norm->bias->name() : "");
}

TEST(Recognize, GeluWithErf) {
  const std::string gate = "a = Div(x, root2) e = Erf(a) s = Add(e, one) ";
  EXPECT_EQ(recognized(gate + "p = Mul(x, s) y = Mul(p, half)"), "erf(x) of 5");
  EXPECT_EQ(recognized(gate + "p = Mul(half, x) y = Mul(p, s)"), "erf(x) of 5");
  EXPECT_EQ(recognized(gate + "p = Div(s, two) y = Mul(x, p)"), "erf(x) of 5");
  EXPECT_EQ(recognized("u = Mul(x, z) a = Mul(root_half, u) e = Erf(a) h = Mul(e, half) s = Add(half, h) "
                       "y = Mul(s, u)"),
            "erf(u) of 5");
  EXPECT_EQ(recognized(gate + "y = Mul(x, s)"), "");
  EXPECT_EQ(recognized(gate + "p = Mul(z, s) y = Mul(p, half)"), "");
  EXPECT_EQ(recognized(gate + "p = Mul(x, s) y = Mul(p, half)", ", float e"), "");
  EXPECT_EQ(recognized(gate + "p = Mul(x, s) y = Mul(p, half) other = Neg(a)"), "");
  EXPECT_EQ(recognized("a = Div(x, rough) e = Erf(a) s = Add(e, one) p = Mul(x, s) y = Mul(p, half)"), "");
}

TEST(Recognize, GeluWithTanh) {
  const std::string rest =
      "u = Add(x, c) v = Mul(u, slope) t = Tanh(v) s = Add(t, one) h = Mul(x, half) y = Mul(h, s)";
  EXPECT_EQ(recognized("p = Pow(x, cube) c = Mul(p, cubic) " + rest), "tanh(x) of 8");
  EXPECT_EQ(recognized("p = Mul(cubic, x) q = Mul(x, p) c = Mul(x, q) " + rest), "tanh(x) of 9");
  EXPECT_EQ(recognized("p = Pow(x, two) c = Mul(p, cubic) " + rest), "");
  EXPECT_EQ(recognized("q = Mul(x, x) c = Mul(q, bent) u = Add(c, steep) v = Mul(x, u) e = Exp(v) "
                       "s = Add(e, one) y = Div(x, s)"),
            "tanh(x) of 7");
}

TEST(Recognize, HardSwish) {
  EXPECT_EQ(recognized("h = HardSigmoid<alpha=0.16666667>(x) y = Mul(x, h)"), "swish(x) of 2");
  EXPECT_EQ(recognized("h = HardSigmoid(x) y = Mul(x, h)"), "");
  EXPECT_EQ(recognized("a = Add(x, three) c = Clip(a, zero, six) p = Mul(x, c) y = Div(p, six)"),
            "swish(x) of 4");
  EXPECT_EQ(recognized("a = Add(x, three) c = Clip(a, zero) p = Mul(x, c) y = Div(p, six)"), "");
  EXPECT_EQ(recognized("a = Add(x, two) c = Clip(a, zero, six) p = Mul(x, c) y = Div(p, six)"), "");
}

TEST(Recognize, LayerNormalization) {
  const std::string mean = "m = ReduceMean<axes=[-1]>(x) d = Sub(x, m) ";
  const std::string spread = "q = Pow(d, two) v = ReduceMean<axes=[-1]>(q) e = Add(v, eps) s = Sqrt(e) ";
  const std::string affine = "n = Div(d, s) p = Mul(n, g) y = Add(p, b)";
  EXPECT_EQ(recognized(mean + spread + affine), "layer(x) of 9 *g +b");
  EXPECT_EQ(recognized(mean + spread + "d2 = Sub(x, m) y = Div(d2, s)"), "layer(x) of 8");
  EXPECT_EQ(
      recognized(mean + spread +
                 "r = Reciprocal(s) f = Mul(r, g) p = Mul(x, f) t = Mul(m, f) u = Sub(b, t) y = Add(p, u)"),
      "layer(x) of 12 *g +b");
  EXPECT_EQ(recognized(mean + spread + affine, ", float m"), "rms(d) of 7 *g +b");
  EXPECT_EQ(recognized("m = ReduceMean<axes=[0]>(x) d = Sub(x, m) " + spread + affine), "rms(d) of 7 *g +b");
  EXPECT_EQ(recognized(mean + spread + affine, ", float s"), "");
  EXPECT_EQ(recognized(mean + spread + "n = Div(d, s) y = Mul(n, tall)"), "");
  EXPECT_EQ(recognized(mean + spread + "y = Div(x, s)"), "");
}

TEST(Recognize, RmsNormalization) {
  const auto with = [](const std::string& attributes, const std::string& end) {
    return recognized("q = Mul(x, x) v = ReduceMean<" + attributes + ">(q) e = Add(eps, v) " + end);
  };
  EXPECT_EQ(with("axes=[1]", "s = Sqrt(e) r = Div(one, s) n = Mul(x, r) y = Mul(g, n)"), "rms(x) of 7 *g");
  EXPECT_EQ(with("axes=[1]", "r = Pow(e, minus_half) y = Mul(r, x)"), "rms(x) of 5");
  EXPECT_EQ(with("axes=[1]", "r = Pow(e, half) y = Mul(r, x)"), "");
  EXPECT_EQ(with("axes=[0]", "s = Sqrt(e) y = Div(x, s)"), "");
  EXPECT_EQ(with("axes=[1], keepdims=0", "s = Sqrt(e) y = Div(x, s)"), "");
}

}  // namespace
}  // namespace nnferry
