#include "rewrite/builder.h"

#include <gtest/gtest.h>

#include "interp/interpreter.h"
#include "support/errors.h"
#include "support/text_model.h"

namespace nnferry {
namespace {

TEST(Builder, InfersAsItGoes) {
  const Model model;
  Builder builder(model, *model.graph, 17);
  Value* x = builder.input("x", Fact::tensor(DType::kFloat, Shape{Dim::symbol("N"), 3}));
  EXPECT_EQ(builder.op("Reshape", {x, builder.ints({-1})})->fact.text(), "float[N*3]");
  EXPECT_TRUE(fails_with("must have one type", [&] { builder.op("Add", {x, builder.integer(1)}); }));
  EXPECT_TRUE(fails_with("opset 17 has no operator Gelu", [&] { builder.op("Gelu", {x}); }));
}

TEST(Builder, CollectsASequenceInALoop) {
  const Model model = model_from("g () => () {}");
  Builder b(model, *model.graph, 17);
  Value* x = b.input("x", Fact::tensor(DType::kFloat, Shape{Dim::symbol("N")}));
  Value* none = b.op("SequenceEmpty", {});
  const auto body = b.subgraph("body", [&](Builder& inner) -> Values {
    Value* counter = inner.input("i", Fact::tensor(DType::kInt64, Shape{}));
    Value* go = inner.input("go", Fact::tensor(DType::kBool, Shape{}));
    Value* so_far = inner.input("so_far", Fact::declared(none->fact.type()));
    Value* scaled = inner.op("Mul", {x, inner.op("CastLike", {counter, x})});
    return {go, inner.op("SequenceInsert", {so_far, scaled})};
  });
  Value* all = b.op("Loop", {b.integer(3), nullptr, none}, {{"body", body}});
  Value* y = b.op("ConcatFromSequence", {all}, {{"axis", 0}, {"new_axis", 1}});
  b.output(y);

  EXPECT_EQ(y->fact.text(), "float[3,N]");
  const Tensor result = Interpreter(model).run({{"x", Tensor::vector<float>({1, 2})}}).front().tensor();
  EXPECT_EQ(result.as<float>().copy(), (std::vector<float>{0, 0, 1, 2, 2, 4}));
}

}  // namespace
}  // namespace nnferry
