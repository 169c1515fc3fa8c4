#include "verify/rounding/dequantized.h"

#include <gtest/gtest.h>

#include <cmath>

#include "analysis/inference.h"
#include "edits/dequantize/dequantize.h"
#include "support/text_model.h"

namespace nnferry {
namespace {

struct Parameters {
  double weight_scale = 0.01;
  int weight_zero = 100;
  double inner_scale = 0.02;
  int inner_zero = 120;
  double last_scale = 0.1;
};

// A static and a dynamic layer.
Model quantized_with(const Parameters& p) {
  Model model =
      model_from(fmt::format(R"(g (float[32,3] x) => (float[32,2] y)
      <float xs = {{0.03}}, uint8 xz = {{128}}, uint8[3,2] w = {{10, 250, 180, 90, 30, 140}},
       float ws = {{{}}}, uint8 wz = {{{}}}, float hs = {{{}}}, uint8 hz = {{{}}},
       int8[2,2] v = {{50, -7, 20, 90}}, float vs = {{{}}}>
      {{ q = QuantizeLinear(x, xs, xz) h = QLinearMatMul(q, xs, xz, w, ws, wz, hs, hz)
         d = DequantizeLinear(h, hs, hz) e, es, ez = DynamicQuantizeLinear(d) m = MatMulInteger(e, v, ez)
         c = Cast<to=1>(m) s = Mul(es, vs) y = Mul(c, s) }})",
                             p.weight_scale, p.weight_zero, p.inner_scale, p.inner_zero, p.last_scale),
                 17);
  update_facts(model);
  return model;
}

// The finding on a float model that was made as if the quantized one had these parameters.
std::string finding_with(const Parameters& misread) {
  Model in_float = quantized_with(misread);
  const edits::RoundingPoints points = edits::dequantize_graph(in_float);
  update_facts(in_float);
  const Verification found = verify_up_to_rounding(quantized_with({}), in_float, points, {});
  EXPECT_NE(found.divergence.has_value(), found.checked.has(Code::kRounding));
  return found.divergence ? found.divergence->text() : "";
}

TEST(Dequantized, AScaleOrZeroPointThatIsSlightlyOffIsFoundAtItsLayer) {
  EXPECT_EQ(finding_with({}), "");
  const Parameters mistakes[] = {
      {.weight_scale = 0.0101}, {.weight_zero = 101}, {.inner_scale = 0.0202}, {.inner_zero = 121}};
  for (const Parameters& misread : mistakes)
    EXPECT_NE(finding_with(misread).find("'h' is off by more than rounding"), std::string::npos);
  EXPECT_NE(finding_with({.last_scale = 0.101}).find("output 'y'"), std::string::npos);
}

TEST(Dequantized, ANanIsFoundAtItsLayer) {
  Model in_float = quantized_with({});
  const edits::RoundingPoints points = edits::dequantize_graph(in_float);
  for (Value* weights : in_float.graph->initializers()) {
    if (weights->initial_tensor().shape() != Ints{3, 2}) continue;
    in_float.graph->set_initializer(weights, StoredTensor{Tensor::of({3, 2}, std::vector<float>(6, NAN))});
  }
  update_facts(in_float);
  const Verification found = verify_up_to_rounding(quantized_with({}), in_float, points, {});
  ASSERT_TRUE(found.divergence);
  EXPECT_NE(found.divergence->text().find("'h' is off by more than rounding"), std::string::npos);
}

}  // namespace
}  // namespace nnferry
