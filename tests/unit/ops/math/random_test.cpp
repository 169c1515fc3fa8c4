#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>

#include "analysis/inference.h"
#include "formats/onnx_text/onnx_text.h"
#include "interp/interpreter.h"
#include "support/errors.h"
#include "support/op_case.h"

namespace nnferry {
namespace {

// The nodes may read `x`, which is 0.25 ten thousand times, and `logits`, which weigh three classes 1:0:3.
Model seeded_model(const std::string& nodes, int opset = 22) {
  return parse_onnx_text(fmt::format(R"(<ir_version: 10, opset_import: ["": {}]> test () => (y)
      <int64[1] size = {{10000}}, float[1,3] logits = {{100, -inf, 101.098612}}> {{
        x = ConstantOfShape<value = float[1] {{0.25}}>(size) {} }})",
                                     opset, nodes));
}

Tensor drawn(const std::string& nodes, int opset = 22) {
  const Model model = seeded_model(nodes, opset);
  return Interpreter(model).run({}).front().tensor();
}

TEST(Random, DrawsFromTheStatedDistribution) {
  const struct {
    std::string nodes;
    std::string type;
    double bound;
    double share_below;
  } cases[] = {
      {"y = RandomNormal<seed=1.0, shape=[100,100]>()", "float[100,100]", 0, 0.5},
      {"y = RandomNormalLike<seed=2.0, mean=3.0, scale=2.0, dtype=11>(x)", "double[10000]", 5, 0.8413},
      {"y = RandomUniform<seed=3.0, shape=[10000], low=-2.0, high=6.0>()", "float[10000]", 0, 0.25},
      {"y = RandomUniformLike<seed=4.0>(x)", "float[10000]", 0.9, 0.9},
      {"y = Bernoulli<seed=5.0, dtype=9>(x)", "bool[10000]", 1, 0.75},
      {"y = Multinomial<seed=6.0, sample_size=10000>(logits)", "int32[1,10000]", 1, 0.25},
      {"y = Multinomial<seed=7.0, sample_size=10000, dtype=7>(logits)", "int64[1,10000]", 2, 0.25},
  };
  for (const int opset : {15, 22}) {
    for (const auto& c : cases) {
      const Tensor y = drawn(c.nodes, opset);
      EXPECT_EQ(y.type_text(), c.type);
      const auto below = std::ranges::count_if(y.as<double>(), [&](double value) { return value < c.bound; });
      const double four_deviations = 4 * std::sqrt(c.share_below * (1 - c.share_below) / 10000);
      EXPECT_NEAR(static_cast<double>(below) / 10000, c.share_below, four_deviations) << c.nodes;
    }
  }
}

TEST(Random, RepeatsOnlyWithTheSameSeed) {
  const std::string seeded = "y = RandomNormalLike<seed=0.25>(x)";
  EXPECT_TRUE(identical(drawn(seeded), drawn(seeded)));
  EXPECT_FALSE(identical(drawn(seeded), drawn("y = RandomNormalLike<seed=0.5>(x)")));
  EXPECT_FALSE(identical(drawn("y = RandomNormalLike(x)"), drawn("y = RandomNormalLike(x)")));
}

TEST(Random, ANarrowFractionStaysBelowOne) {
  EXPECT_LT(std::ranges::max(drawn("y = RandomUniformLike<seed=1.0, dtype=16>(x)").as<double>()), 1);
}

TEST(Random, InferenceClaimsTheShapeButNoValue) {
  Model model = seeded_model("y = RandomUniform<seed=1.0, shape=[2]>()");
  EXPECT_TRUE(infer_facts(model).empty());
  EXPECT_EQ(model.graph->output(0)->fact.text(), "float[2]");
  EXPECT_FALSE(model.graph->output(0)->fact.constant);
}

TEST(Random, RefusesWhatCannotBeDrawn) {
  EXPECT_TRUE(fails_with("cannot have type int64", [] { drawn("y = RandomNormalLike(size)"); }));
  EXPECT_TRUE(fails_with("+inf", [] { drawn("n = Neg(logits) y = Multinomial(n)"); }));
}

TEST(Dropout, DropsOnlyInTraining) {
  const OpCase cases[] = {
      {"inference",
       13,
       "y, y1 = Dropout(x, x1)",
       {"float[2] {1,2}", "float {0.9}"},
       {"float[2] {1,2}", "bool[2] {1,1}"}},
      {"old test mode", 6, "y = Dropout<is_test=1>(x)", {"float[2] {1,2}"}, {"float[2] {1,2}"}},
      {"ratio zero",
       13,
       "y = Dropout(x, x1, x2)",
       {"float[2] {1,2}", "float {0}", "bool {1}"},
       {"float[2] {1,2}"}},
      {"as NumPy draws it",
       13,
       "y, y1 = Dropout<seed=0>(x, x1, x2)",
       {"float[5] {1,2,3,4,5}", "float {0.5}", "bool {1}"},
       {"float[5] {2,4,6,8,0}", "bool[5] {1,1,1,1,0}"}},
      {"ratio one", 13, "y = Dropout(x, x1, x2)", {"float {1}", "float {1}", "bool {1}"}, {}, "must lie in"},
  };
  for (const OpCase& c : cases) EXPECT_TRUE(holds_everywhere(c)) << c.name;
}

}  // namespace
}  // namespace nnferry
