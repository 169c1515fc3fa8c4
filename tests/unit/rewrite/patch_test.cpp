#include "rewrite/patch.h"

#include <gtest/gtest.h>

#include "formats/onnx_text/onnx_text.h"
#include "rewrite/dead_code.h"
#include "support/errors.h"
#include "support/text_model.h"

namespace nnferry {
namespace {

constexpr std::string_view kScaled = R"(g (float[N,2] x) => (float[N,2] y) <float two = {2}> {
  factor = Abs(two)
  y = Mul(x, factor)
})";

TEST(Patch, TheReplacementKeepsTheNameAndDropsWhatIsDead) {
  const Model model = model_from(kScaled);
  Value* x = &value_named(model, "x");
  Patch patch(model, *value_named(model, "y").producer(), 17);
  patch.replace_with({patch.op("Add", {x, x})});
  EXPECT_EQ(operators_of(*model.graph), "Add");
  EXPECT_EQ(model.graph->output(0)->name(), "y");
  EXPECT_TRUE(model.graph->initializers().empty());
}

TEST(Patch, AnInputNeverTakesAnOutputsName) {
  const Model model = model_from(kScaled);
  Patch(model, *value_named(model, "y").producer(), 17).replace_with({&value_named(model, "x")});
  EXPECT_EQ(operators_of(*model.graph), "Identity");
  EXPECT_EQ(model.graph->input(0)->name(), "x");
  EXPECT_EQ(model.graph->output(0)->name(), "y");
}

TEST(Patch, AFailureLeavesNoTrace) {
  const Model model = model_from(kScaled);
  const std::string before = to_onnx_text(model);
  EXPECT_TRUE(fails_with("shapes before and after", [&] {
    Patch patch(model, *value_named(model, "y").producer(), 17);
    patch.replace_with({patch.op("Unsqueeze", {&value_named(model, "x"), patch.ints({0})})});
  }));
  EXPECT_EQ(to_onnx_text(model), before);
  EXPECT_EQ(value_named(model, "x").uses().size(), 1);
}

TEST(Patch, AnAbandonedConstantFreesItsElements) {
  const Model model = model_from(kScaled);
  const Value* constant = Patch(model, *value_named(model, "y").producer(), 17).ints({1, 2});
  EXPECT_FALSE(constant->is_defined());
  EXPECT_FALSE(constant->fact.constant);
}

TEST(Patch, WhatAGradientNamesStays) {
  Model model = model_from(R"(g (float x) => (float slope) <float w = {2}> {
    unused = Abs(x)
    scaled = Mul(x, w)
    loss = Relu(scaled)
    slope = ai.onnx.preview.training.Gradient<xs = ["x"], y = "loss">(x)
  })");
  set_opset(model.opsets, "ai.onnx.preview.training", 1);
  erase_dead_code(*model.graph);
  EXPECT_EQ(operators_of(*model.graph), "Mul Relu Gradient");
  Patch(model, *value_named(model, "loss").producer(), 17).replace_with({&value_named(model, "scaled")});
  EXPECT_EQ(operators_of(*model.graph), "Mul Identity Gradient");
  EXPECT_EQ(value_named(model, "loss").producer()->op_type, "Identity");
}

}  // namespace
}  // namespace nnferry
