// The expected values are worked from the specification.

#include <gtest/gtest.h>

#include <span>

#include "formats/onnx_text/onnx_text.h"
#include "interp/interpreter.h"
#include "opset/move_model.h"
#include "support/errors.h"
#include "support/op_case.h"
#include "support/text_model.h"

namespace nnferry {
namespace {

const std::string kFive = "float[5] {1,2,3,4,5}";
const std::string kMatrix = "float[2,3] {1,2,3,4,5,6}";

void expect_moves(std::span<const OpCase> cases, std::initializer_list<int> targets,
                  std::initializer_list<Inputs> forms = {Inputs::kConstant, Inputs::kFixed,
                                                         Inputs::kSymbolic}) {
  for (const OpCase& c : cases) {
    for (const int target : targets) {
      for (const Inputs form : forms) EXPECT_TRUE(moves_to(c, {target}, form)) << c.name << " to " << target;
    }
  }
}

// A node that gives an int64 vector, so that it is a constant whatever the inputs are.
std::string ints(const std::string& name, const std::string& values) {
  return name + " = Constant<value_ints=[" + values + "]>() ";
}

OpCase slice_case(const std::string& start, const std::string& end, const std::string& step,
                  const std::string& output) {
  return {start + ":" + end + ":" + step,
          13,
          ints("s", start) + ints("e", end) + ints("a", "-1") + ints("t", step) + "y = Slice(x, s, e, a, t)",
          {kFive},
          {output}};
}

OpCase pad_case(const std::string& mode, const std::string& pads, const std::string& output) {
  return {mode + " " + pads, 19, ints("p", pads) + "y = Pad<mode=\"" + mode + "\">(x, p)", {kFive}, {output}};
}

TEST(MovementSteps, KeepEmptyAxesEmpty) {
  const OpCase cases[] = {
      {"allowzero",
       14,
       ints("s", "3,0") + "y = Reshape<allowzero=1>(x, s)",
       {"float[0,2] {}"},
       {"float[3,0] {}"}},
      {"sizes of another",
       14,
       "s = Shape(x1) y = Reshape<allowzero=1>(x, s)",
       {"float[2,3,0] {}", "float[0,5] {}"},
       {"float[0,5] {}"}},
      {"two zeros",
       14,
       ints("s", "0,0") + "y = Reshape<allowzero=1>(x, s)",
       {"float[2,3,0] {}"},
       {"float[0,0] {}"}},
      {"not empty",
       14,
       "s = Shape(x1) y = Reshape<allowzero=1>(x, s)",
       {"float[6] {1,2,3,4,5,6}", kMatrix},
       {kMatrix}},
      {"old Softmax", 11, "y = Softmax(x)", {"float[2,3,0] {}"}, {"float[2,3,0] {}"}},
      {"old Softmax, no rows", 11, "y = Softmax<axis=2>(x)", {"float[2,0,2,2] {}"}, {"float[2,0,2,2] {}"}},
  };
  expect_moves(cases, {7, 13, 14});
}

TEST(MovementSteps, ReshapeToDynamicSizesStaysOneNodeAndNamesItsLimit) {
  const Model model = model_from(
      "g (float[R,8] x, float[N,S,8] like) => (float[N,S,8] y) { s = Shape(like) y = Reshape<allowzero=1>(x, "
      "s) }",
      18);
  const opset::Moved moved = opset::move_model(model, {13});
  const Node& reshape = *moved.model.graph->output(0)->producer();
  EXPECT_TRUE(reshape.is("Reshape"));
  EXPECT_EQ(reshape.input(0), moved.model.graph->input(0));
  ASSERT_EQ(moved.notes.size(), 1);
  EXPECT_TRUE(moved.notes[0].starts_with("1 Reshape node will fail if two")) << moved.notes[0];

  // If its zeros copied the input's sizes, the result would be [0,8,8].
  const Feeds empty = {{"x", parse_tensor_text("float[0,8] {}")},
                       {"like", parse_tensor_text("float[0,0,8] {}")}};
  EXPECT_TRUE(fails_with("may hold -1 once", [&] { Interpreter(moved.model).run(empty); }));
}

TEST(MovementSteps, AskForADeclarationBehindAnUnknownOperator) {
  const auto move = [](const std::string& declared, const std::string& node) {
    const std::string head =
        R"(<ir_version: 9, opset_import: ["": 20, "vendor": 1]> g (float[2,3] x) => (y) )";
    opset::move_model(
        parse_onnx_text(head + declared + "{ t = vendor.Op(x) u = Neg(t) y = " + node + "(u) }"), {11});
  };
  for (const std::string node : {"Gelu", "Softmax<axis=1>"}) {
    EXPECT_TRUE(fails_with("declare the type and shape of 't'", [&] { move("", node); })) << node;
    EXPECT_NO_THROW(move("<float[2,3] t>", node)) << node;
  }
}

TEST(MovementSteps, SliceWithSteps) {
  const OpCase cases[] = {
      slice_case("1", "9223372036854775807", "2", "float[2] {2,4}"),
      slice_case("-1", "-9223372036854775807", "-1", "float[5] {5,4,3,2,1}"),
      slice_case("9", "0", "-3", "float[2] {5,2}"),
      slice_case("-9", "-1", "9223372036854775807", "float[1] {1}"),
      slice_case("3", "1", "2", "float[0] {}"),
  };
  expect_moves(cases, {7, 9, 10});
}

TEST(MovementSteps, SliceWithRunTimeBounds) {
  const OpCase cases[] = {
      {"to the size",
       13,
       ints("s", "1") + "e = Shape(x) y = Slice(x, s, e)",
       {kFive},
       {"float[4] {2,3,4,5}"}},
      {"a bound that turns negative",
       13,
       ints("s", "0") + ints("k", "7") + "n = Shape(x) e = Sub(n, k) y = Slice(x, s, e)",
       {kFive},
       {"float[3] {1,2,3}"}},
      {"inputs",
       13,
       ints("a", "1") + "y = Slice(x, x1, x2, a, x3)",
       {kMatrix, "int64[1] {-1}", "int64[1] {-9}", "int64[1] {-2}"},
       {"float[2,2] {3,1,6,4}"}},
  };
  expect_moves(cases, {7, 9});
}

TEST(MovementSteps, CountIndicesFromTheFront) {
  const OpCase cases[] = {
      {"Gather", 13, "y = Gather<axis=-1>(x, x1)", {kMatrix, "int32[2] {-1,0}"}, {"float[2,2] {3,1,6,4}"}},
      {"GatherElements",
       13,
       "y = GatherElements<axis=1>(x, x1)",
       {kMatrix, "int64[2,1] {-1,0}"},
       {"float[2,1] {3,4}"}},
      {"OneHot",
       11,
       "y = OneHot(x, x1, x2)",
       {"int64[3] {-1,-3,0}", "int64 {2}", "float[2] {0,1}"},
       {"float[3,2] {0,1,0,0,1,0}"}},
      {"old OneHot",
       9,
       "y = OneHot(x, x1, x2)",
       {"int64[2] {-1,1}", "int64 {2}", "float[2] {0,1}"},
       {"float[2,2] {0,0,0,1}"}},
  };
  expect_moves(cases, {7, 9, 11});
}

TEST(MovementSteps, PadInEveryMode) {
  const OpCase cases[] = {
      pad_case("wrap", "6,1", "float[12] {5,1,2,3,4,5,1,2,3,4,5,1}"),
      pad_case("wrap", "-2,2", "float[5] {3,4,5,3,4}"),
      pad_case("reflect", "2,1", "float[8] {3,2,1,2,3,4,5,4}"),
      pad_case("edge", "1,-2", "float[4] {1,1,2,3}"),
      pad_case("constant", "-6,3", "float[2] {0,0}"),
      {"no float holds it",
       18,
       ints("p", "1,0") + "v = Constant<value=int32 {16777217}>() y = Pad(x, p, v)",
       {"int32[1] {2}"},
       {"int32[2] {16777217,2}"}},
      {"run-time pads",
       18,
       ints("a", "-1") + "y = Pad(x, x1, x2, a)",
       {kMatrix, "int64[2] {1,-2}", "float {9}"},
       {"float[2,2] {9,1,9,4}"}},
  };
  expect_moves(cases, {7, 9, 11});
  for (const OpCase& c : cases) EXPECT_TRUE(moves_to(c, {19, {"Pad"}}, Inputs::kSymbolic)) << c.name;
}

TEST(MovementSteps, KeepDynamicSizesDynamic) {
  const OpCase cases[] = {
      {"Split", 18, "y, y1 = Split<num_outputs=2>(x)", {kFive}, {"float[3] {1,2,3}", "float[2] {4,5}"}},
      {"Shape", 15, "y = Shape<start=-1>(x)", {kMatrix}, {"int64[1] {3}"}},
      {"Expand",
       13,
       "s = Shape(x1) y = Expand(x, s)",
       {"float[2,1] {1,2}", kMatrix},
       {"float[2,3] {1,1,1,2,2,2}"}},
      {"Range", 11, "y = Range(x, x1, x2)", {"int32 {10}", "int32 {4}", "int32 {-4}"}, {"int32[2] {10,6}"}},
      {"empty Range", 11, "y = Range(x, x1, x2)", {"float {3}", "float {1}", "float {0.5}"}, {"float[0] {}"}},
      {"EyeLike", 22, "y = EyeLike<k=1>(x)", {kMatrix}, {"float[2,3] {0,1,0,0,0,1}"}},
      {"Trilu", 14, "y = Trilu<upper=0>(x)", {kMatrix}, {"float[2,3] {1,0,0,4,5,0}"}},
      {"ReverseSequence",
       10,
       "y = ReverseSequence<batch_axis=0, time_axis=1>(x, x1)",
       {kMatrix, "int64[2] {2,3}"},
       {"float[2,3] {2,1,3,6,5,4}"}},
      {"CenterCropPad",
       18,
       ints("s", "3,2") + "y = CenterCropPad(x, s)",
       {kMatrix},
       {"float[3,2] {1,2,4,5,0,0}"}},
      {"DepthToSpace",
       13,
       "y = DepthToSpace<blocksize=2, mode=\"CRD\">(x)",
       {"float[1,8,1,1] {1,2,3,4,5,6,7,8}"},
       {"float[1,2,2,2] {1,2,3,4,5,6,7,8}"}},
      {"SpaceToDepth",
       28,
       "y = SpaceToDepth<blocksize=2, mode=\"CRD\">(x)",
       {"float[1,2,2,2] {1,2,3,4,5,6,7,8}"},
       {"float[1,8,1,1] {1,2,3,4,5,6,7,8}"}},
      {"smallest",
       12,
       ints("k", "1") + "y, y1 = TopK<largest=0>(x, k)",
       {"int32[3] {2,1,1}"},
       {"int32[1] {1}", "int64[1] {1}"}},
  };
  expect_moves(cases, {7, 9});
}

TEST(MovementSteps, ScatterAtRunTimeIndices) {
  const OpCase cases[] = {
      {"Scatter",
       9,
       "y = Scatter(x, x1, x2)",
       {kFive, "int64[1] {1}", "float[1] {9}"},
       {"float[5] {1,9,3,4,5}"}},
      {"ScatterElements",
       18,
       "y = ScatterElements(x, x1, x2)",
       {kFive, "int64[1] {-1}", "float[1] {9}"},
       {"float[5] {1,2,3,4,9}"}},
      {"TensorScatter",
       24,
       "y = TensorScatter<axis=1, mode=\"circular\">(x, x1, x2)",
       {kMatrix, "float[2,2] {7,8,9,10}", "int64[2] {0,2}"},
       {"float[2,3] {7,8,3,10,5,9}"}},
  };
  expect_moves(cases, {9, 11});
}

TEST(MovementSteps, ScatterAtConstantIndices) {
  const auto reducing = [](const std::string& reduction, const std::string& output) {
    return OpCase{reduction,
                  29,
                  "y = ScatterND<reduction=\"" + reduction + "\">(x, x1, x2)",
                  {"float[3] {1,2,3}", "int32[3,1] {0,-1,0}", "float[3] {5,1,3}"},
                  {output}};
  };
  const OpCase cases[] = {
      reducing("add", "float[3] {9,2,4}"),
      reducing("mul", "float[3] {15,2,3}"),
      reducing("max", "float[3] {5,2,3}"),
      reducing("min", "float[3] {1,2,1}"),
      reducing("mean", "float[3] {3,2,2}"),
      {"integer mean",
       29,
       "y = ScatterElements<reduction=\"mean\">(x, x1, x2)",
       {"int64[2] {-1,9223372036854775807}", "int64[2] {0,1}", "int64[2] {-2,9223372036854775805}"},
       {"int64[2] {-2,9223372036854775806}"}},
  };
  expect_moves(cases, {7, 11, 18}, {Inputs::kConstant});
}

TEST(MovementDecompositions, ReplaceWhatARuntimeLacks) {
  const OpCase cases[] = {
      {"Flatten", 13, "y = Flatten<axis=0>(x)", {kMatrix}, {"float[1,6] {1,2,3,4,5,6}"}},
      {"Squeeze", 11, "y = Squeeze<axes=[0]>(x)", {"float[1,2,0] {}"}, {"float[2,0] {}"}},
      {"Unsqueeze", 11, "y = Unsqueeze<axes=[-1,0]>(x)", {"float[2] {1,2}"}, {"float[1,2,1] {1,2}"}},
      {"GatherElements",
       13,
       "h = Cast<to=16>(x) g = GatherElements(h, x1) y = Cast<to=1>(g)",
       {kMatrix, "int64[1,2] {0,-1}"},
       {"float[1,2] {1,5}"}},
      {"Size", 13, "y = Size(x)", {kMatrix}, {"int64 {6}"}},
      {"Split", 11, "y, y1 = Split<split=[1,4]>(x)", {kFive}, {"float[1] {1}", "float[4] {2,3,4,5}"}},
      {"Tile", 13, ints("r", "2") + "y = Tile(x, r)", {"float[2] {1,2}"}, {"float[4] {1,2,1,2}"}},
      {"Compress", 11, "y = Compress<axis=-1>(x, x1)", {kMatrix, "bool[2] {0,1}"}, {"float[2,1] {2,5}"}},
      {"DepthToSpace",
       13,
       "y = DepthToSpace<blocksize=2>(x)",
       {"float[1,8,1,1] {1,2,3,4,5,6,7,8}"},
       {"float[1,2,2,2] {1,3,5,7,2,4,6,8}"}},
      {"SpaceToDepth",
       13,
       "y = SpaceToDepth<blocksize=2>(x)",
       {"float[1,2,2,2] {1,3,5,7,2,4,6,8}"},
       {"float[1,8,1,1] {1,2,3,4,5,6,7,8}"}},
  };
  for (const OpCase& c : cases) {
    for (const Inputs form : {Inputs::kConstant, Inputs::kSymbolic})
      EXPECT_TRUE(moves_to(c, {13, {c.name}}, form)) << c.name;
  }
}

}  // namespace
}  // namespace nnferry
