#include "interp/interpreter.h"

#include <gtest/gtest.h>

#include "interp/feeds.h"
#include "support/errors.h"
#include "support/text_model.h"

namespace nnferry {
namespace {

std::vector<float> first_output(const Model& model, const Feeds& feeds) {
  return Interpreter(model).run(feeds).front().tensor().as<float>().copy();
}

const NamedDatum kX = {"x", Tensor::vector<float>({1, -2})};

TEST(Interpreter, AnInitializerThatIsAnInputIsADefault) {
  const Model model = model_from("g (float[2] x, float[1] w = {3}) => (float[2] y) { y = Mul(x, w) }");
  EXPECT_FALSE(value_named(model, "w").fact.constant);
  EXPECT_EQ(first_output(model, {kX}), (std::vector<float>{3, -6}));
  EXPECT_EQ(first_output(model, {kX, {"w", Tensor::vector<float>({2})}}), (std::vector<float>{2, -4}));
}

TEST(Interpreter, CallsLocalFunctionsWithTheirAttributes) {
  const Model model = model_from(R"(g (float[2] x) => (float[2] y) { y = local.Leaky<slope = 0.5>(x) }
      <domain: "local", opset_import: ["": 17]>
      Leaky <slope> (a) => (b) { b = LeakyRelu<alpha: float = @slope>(a) })");
  EXPECT_EQ(first_output(model, {kX}), (std::vector<float>{1, -1}));
}

TEST(Interpreter, ABodyThatDoesNotRunStillGivesItsTypeAndShape) {
  const Model model = model_from(R"(g (float[N] x) => (y) <int64 zero = {0}> {
        y = Loop(zero, "") <body = b (i, go) => (go, seen) { seen = local.Twice(x) }> }
      <domain: "local", opset_import: ["": 17]>
      Twice (a) => (b) { b = Concat<axis=0>(a, a) })");
  EXPECT_EQ(Interpreter(model).run({kX}).front().type_text(), "float[0,4]");
}

TEST(Interpreter, ListsEveryUnknownOperator) {
  const Model model = model_from("g (float[2] x) => (float[2] y) { z = local.First(x) y = local.Second(z) }");
  EXPECT_TRUE(fails_with("local.First", [&] { first_output(model, {kX}); }));
  EXPECT_TRUE(fails_with("local.Second", [&] { first_output(model, {kX}); }));
}

TEST(Interpreter, TakesTheDeclarationForAnUnknownOperatorInABodyThatDoesNotRun) {
  const Model model = model_from(R"(g (float[2] x) => (y) <int64 none = {0}> {
      y = Loop(none, "") <body = b (int64 i, bool go) => (bool go, float[3] seen) { seen = local.Unknown(x) }> })");
  EXPECT_EQ(Interpreter(model, Unrunnable::kFailWhenReached).run({kX}).front().type_text(), "float[0,3]");
}

TEST(Interpreter, RefusesInputsThatDoNotFit) {
  const Model model = model_from("g (float[3] x) => (float[3] y) { y = Relu(x) }");
  EXPECT_TRUE(fails_with("given as float[2]; the model takes float[3]", [&] { first_output(model, {kX}); }));
  EXPECT_TRUE(fails_with("input 'x': it is not given", [&] { first_output(model, {}); }));
}

TEST(Interpreter, HoldsEachItemOfASequenceToItsDeclaredShape) {
  const Model model = model_from("g (seq(float[N,2]) x) => (int64 y) { y = SequenceLength(x) }");
  const auto check_with = [&](const Ints& second) {
    const Datum sequence = Datum::sequence(
        DType::kFloat, {Tensor::zeros(DType::kFloat, {1, 2}), Tensor::zeros(DType::kFloat, second)});
    check_feeds(model, {{"x", sequence}});
  };
  EXPECT_NO_THROW(check_with({5, 2}));
  EXPECT_TRUE(fails_with("its item 1 is float[1,3]", [&] { check_with({1, 3}); }));
  EXPECT_TRUE(fails_with("its item 1 is float[2]", [&] { check_with({2}); }));
}

}  // namespace
}  // namespace nnferry
