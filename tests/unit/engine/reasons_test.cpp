// The profile says why a node runs on its reference kernel, and which errors the engine has worked around.

#include "engine/lowering/lowering.h"
#include "support/agreement.h"

namespace nnferry {
namespace {

Profile profile_of(const std::string& graph, int opset = 20) {
  const auto model = seeded_model(graph, opset);
  return Session(model).profile(seeded_feeds(*model));
}

struct ReasonCase {
  std::string inputs;
  std::string node;
  std::string reason;
};

void expect_reasons(const std::vector<ReasonCase>& cases, int opset = 20) {
  for (const ReasonCase& c : cases) {
    const Profile profile = profile_of("(" + c.inputs + ") => (y) {" + c.node + "}", opset);
    ASSERT_EQ(profile.steps.size(), 1) << c.node;
    EXPECT_TRUE(profile.steps[0].reference) << c.node;
    EXPECT_EQ(profile.steps[0].reason, c.reason) << c.node;
    EXPECT_TRUE(profile.notes.empty()) << profile.notes.front();
  }
}

TEST(Reasons, AnOperatorWithoutALowering) {
  expect_reasons({{"float[2,3] x", "y = Hardmax(x)", "Hardmax has no optimized kernel"}});
}

TEST(Reasons, ARuleDeclinesAtCompileTime) {
  expect_reasons({
      {"float[1,2,3,3] x, float[2,2,2,2] k", "y = ConvTranspose(x, k)", "the input 'k' is not constant"},
      {"float[3] x, float low", "y = Clip(x, low)", "the input 'low' is not constant"},
      {"double[1,2,3,3] x", "k = Constant<value=double[1,2,1,1] {1,2}>() y = Conv(x, k)",
       "double is not supported"},
      {"float[1,1,2,2] x, float[1,1,3,2] g", R"(y = GridSample<mode="nearest">(x, g))",
       "mode 'nearest' is not supported"},
      {"float[1,1,4,4] x", "a, y = MaxPool<kernel_shape=[2,2]>(x)", "the output 'y' is not supported"},
      {"uint8[1,2,3] x, uint8[2,2,1] k", "y = ConvInteger(x, k)", "the input 'k' is not constant"},
  });
}

TEST(Reasons, ALoweringDeclinesAtBindTime) {
  expect_reasons(
      {
          {"int16[3] x, int16[3] z", "y = Add(x, z)", "int16 is not supported"},
          {"double[3] x", "y = Cast<to=10>(x)", "double to float16 is not supported"},
          {"float[0,3] x", "y = Softmax(x)", "'x' is empty"},
          {"float[1,1,2,2,2,2] x", "y = MaxPool<kernel_shape=[1,1,1,1]>(x)",
           "4 spatial axes are not supported"},
          {"float[1,300,1] x, float[257] w", "step = Constant<value_int=5>() y = STFT(x, step, w)",
           "the frame length 257 has an odd factor above 255"},
          {"float[2,4] x, float[2,2] v", "y = QuantizeLinear<block_size=2>(x, v)",
           "'block_size' is not supported"},
      },
      21);
}

TEST(Reasons, ARuleForAnotherCaseIsNotQuoted) {
  expect_reasons({{"double[1,2,3,3] x, double[2,2,2,2] k", "y = Conv(x, k)", "double is not supported"}});
}

TEST(Reasons, ANodeThatEndsAStage) {
  expect_reasons({
      {"float[5] x", "y = NonZero(x)", "the shape of 'y' depends on the data"},
      {"float[5] x", "y = SequenceConstruct(x)", "the output 'y' is not a tensor"},
  });
}

TEST(Reasons, AFastStepHasNone) {
  const Profile profile = profile_of("(int64[3] x, int64[3] z) => (y) { y = Add(x, z) }");
  ASSERT_EQ(profile.steps.size(), 1);
  EXPECT_FALSE(profile.steps[0].reference);
  EXPECT_EQ(profile.steps[0].reason, "");
}

TEST(Reasons, AnErrorOfARuleKeepsItsText) {
  const auto model = seeded_model("(float[3] x) => (y) { y = Relu(x) }");
  const Node& node = *model->graph->output(0)->producer();
  const engine::Rule faulty = {
      "Relu", [](const Operands&, const engine::Context&) -> engine::OrDecline<engine::Lowering> {
        fail("the rule is broken");
      }};
  const auto lowering = engine::try_rule(faulty, node, engine::Context(engine::Constants()));
  ASSERT_FALSE(lowering);
  EXPECT_EQ(engine::explain(node, {&lowering.why(), 1}), "error: the rule is broken");

  engine::Notes notes;
  engine::note_if_error(node, engine::unsupported_type(DType::kInt16), notes);
  engine::note_if_error(node, lowering.why(), notes);
  EXPECT_EQ(notes,
            engine::Notes{node.place().text + ": a lowering was skipped after an error: the rule is broken"});
}

TEST(Reasons, ARefusedDecompositionIsNoted) {
  // Decomposing an ellipsis needs the rank, which this input does not declare.
  const Session session(seeded_model(R"((float[] x) => (y) { y = Einsum<equation="...i->...">(x) })"));
  const Profile profile = session.profile({{"x", seeded({2, 3})}});
  ASSERT_EQ(profile.notes.size(), 1);
  EXPECT_TRUE(profile.notes[0].starts_with("an operator was not decomposed: node")) << profile.notes[0];
}

}  // namespace
}  // namespace nnferry
