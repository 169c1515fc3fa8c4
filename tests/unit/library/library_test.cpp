#include <gtest/gtest.h>
#include <nnferry/nnferry.h>
#include <unistd.h>

#include <algorithm>
#include <filesystem>
#include <fstream>
#include <string>
#include <vector>

namespace {

using namespace nnferry::v1;
using Floats = std::vector<float>;

Model from_text(const std::string& body) {
  return parse("<ir_version: 8, opset_import: [\"\" : 17]> g (float[2] x) => (float[2] y) {" + body + "}");
}

Floats run_on(const Model& model, const Floats& x) {
  const Tensor y = Session(model, 1).run({{"x", Tensor({2}, x)}}).at("y");
  return {y.values<float>().begin(), y.values<float>().end()};
}

template <class Work>
Error failure_of(const Work& work) {
  try {
    work();
  } catch (const Error& error) {
    return error;
  }
  ADD_FAILURE() << "nothing was thrown";
  return {ErrorKind{}, "", {}};
}

TEST(Library, EditsChangeTheInterface) {
  const Edits edits = {.dtypes = {"x=uint8"}, .normalize = {"x=1/2"}, .rename = {{"x", "raw"}}};
  const Result result = convert(from_text("y = Neg(x)"), {.edits = edits});
  EXPECT_EQ(result.verification.verdict, Verdict::kPassed);
  const Tensor y = Session(result.model, 1).run({{"raw", Tensor({2}, std::vector<uint8_t>{3, 9})}}).at("y");
  EXPECT_EQ(Floats(y.values<float>().begin(), y.values<float>().end()), (Floats{-1, -4}));

  const Edits frozen = {.freeze = {{"x", Tensor({2}, Floats{1, 2})}}};
  EXPECT_TRUE(simplify(from_text("y = Neg(x)"), {.edits = frozen}).model.inputs().empty());
}

TEST(Library, BuiltGraphSurvivesBytesAndKeepsItsConstants) {
  Floats factors = {2, 3};
  GraphBuilder graph(17);
  const std::string x = graph.input("x", ElementType::kFloat, {2});
  const std::string product = graph.node("Mul", {x, graph.constant(Tensor::borrow({2}, factors))});
  graph.output("y", graph.node("LeakyRelu", {product}, {{"alpha", 0.5}}));
  factors[0] = 0;
  const Model model = parse(serialize(graph.build()));
  EXPECT_TRUE(check(model).violations.empty());
  EXPECT_EQ(model.outputs().at(0).type, "float[2]");
  EXPECT_EQ(run_on(model, {1, -2}), (Floats{2, -3}));
}

TEST(Library, ConvertsForATarget) {
  const Model model = from_text("y = Relu(x)");
  const Model newer = convert(model, {.opset = 21}).model;
  EXPECT_EQ(check(newer, "onnxruntime-1.15").violations.at(0).code, "not-legal");
  const Result result = convert(newer, {.target = "onnxruntime-1.15"});
  EXPECT_TRUE(check(result.model, "onnxruntime-1.15").violations.empty());
  EXPECT_EQ(result.verification.gaps.at(0).code, "runtime-not-run");
  EXPECT_EQ(run_on(result.model, {1, -2}), (Floats{1, 0}));
  EXPECT_EQ(find_target(targets().at(0).name).json, targets().at(0).json);
}

TEST(Library, BuilderRefusesWhatCannotWork) {
  GraphBuilder graph(17);
  const std::string x = graph.input("x", ElementType::kFloat, {2});
  const std::string z = graph.input("z", ElementType::kFloat, {3});
  EXPECT_EQ(failure_of([&] { graph.node("Add", {x, z}); }).problems().at(0).op, "Add");
  EXPECT_THROW(graph.node("Add", {x}), Error);
  EXPECT_THROW(graph.node("Relu", {"absent"}), Error);
  EXPECT_THROW(graph.output("z", x), Error);
  EXPECT_THROW(graph.build(), Error);
  EXPECT_THROW(GraphBuilder(0), Error);
}

TEST(Library, CheckNamesWhatItCouldNotCheck) {
  const Findings findings = check(parse(R"(<ir_version: 8, opset_import: ["" : 17, "vendor" : 1]>
      g (float[2] x) => (float[2] y) { y = vendor.Magic(x) })"));
  EXPECT_TRUE(findings.violations.empty());
  ASSERT_EQ(findings.unchecked_operators.size(), 1);
  EXPECT_NE(findings.unchecked_operators[0].find("Magic"), std::string::npos);
}

TEST(Library, PipelinesLeaveTheirInputAlone) {
  const Model model = from_text("t = Identity(x) y = HardSwish(t)");
  const std::string before = serialize(model);
  const Result lowered = convert(model, {.opset = 11, .samples = Tensors{{"x", Tensor({2}, Floats{1, 2})}}});
  EXPECT_EQ(lowered.model.opset(), 11);
  EXPECT_EQ(lowered.verification.verdict, Verdict::kPassed);
  EXPECT_EQ(run_on(lowered.model, {-4, 4}), (Floats{0, 4}));
  EXPECT_EQ(simplify(model).model.node_count(), 1);
  EXPECT_EQ(serialize(model), before);
  EXPECT_THROW(simplify(model, {.samples = Tensors{{"x", Tensor({1}, Floats{1})}}}), Error);
}

TEST(Library, ConvertingACheckpointNeverPasses) {
  const Model checkpoint = parse(R"({"arg_nodes": [0], "heads": [[1, 0, 0]], "nodes": [
      {"op": "null", "name": "data", "inputs": []}, {"op": "relu", "name": "y", "inputs": [[0, 0, 0]]}]})",
                                 {.shapes = {"data=2"}});
  for (const Model& model : {checkpoint, simplify(checkpoint).model}) {
    const Verification report = convert(model, {.opset = 11}).verification;
    EXPECT_EQ(report.verdict, Verdict::kNotVerified);
    EXPECT_EQ(report.not_checked.size(), 1);
  }
}

TEST(Library, DiffAndErrorsSayWhere) {
  const Verification report = diff(from_text("y = Relu(x)"), from_text("y = Abs(x)"));
  EXPECT_EQ(report.verdict, Verdict::kFailed);
  EXPECT_TRUE(report.divergence);
  const Error error = failure_of([] { run_on(from_text("[odd] y = Unheard(x)"), {1, 2}); });
  EXPECT_EQ(error.node(), "odd");
  EXPECT_EQ(failure_of([] { parse(""); }).kind(), ErrorKind::kBadInput);
}

TEST(Library, OutputsNeverReferToBorrowedMemory) {
  Floats x = {1, 2};
  const Tensor borrowed = Tensor::borrow({2}, x);
  EXPECT_EQ(borrowed.values<float>().data(), x.data());
  const Tensor y = Session(from_text("y = Identity(x)"), 1).run({{"x", borrowed}}).at("y");
  x[0] = 7;
  EXPECT_EQ(y.values<float>()[0], 1);
  EXPECT_THROW(y.values<double>(), Error);
  EXPECT_THROW(Tensor::borrow({3}, x), Error);
}

// A graph with one float initializer, whose data lies in "w.onnx".
std::string model_with_external_data() {
  const std::string entry = "\x0a\x08location\x12\x06w.onnx";
  const std::string tensor = "\x10\x01\x42\x01w\x70\x01\x6a\x12" + entry;
  const std::string opset_17 = "\x42\x02\x10\x11";
  return "\x08\x08\x3a\x1d\x2a\x1b" + tensor + opset_17;
}

TEST(Library, ACheckpointPassesOnlyWithItsRecording) {
  const Model checkpoint = load("examples/digits/digits-symbol.json");
  Checks checks = {.samples_path = "examples/digits/inputs.npz", .strict = true};
  const Error open = failure_of([&] { simplify(checkpoint, {.checks = checks}); });
  EXPECT_EQ(open.kind(), ErrorKind::kNotVerified);
  EXPECT_EQ(open.problems().at(0).code, "mxnet-not-run");
  EXPECT_EQ(open.problems().at(0).remedy.at(0).option, "--python");

  checks.expected_path = "examples/digits/mxnet-outputs.npz";
  const Result result = simplify(checkpoint, {.opset = 11, .checks = checks});
  EXPECT_EQ(result.verification.verdict, Verdict::kPassed);
  EXPECT_EQ(result.model.opset(), 11);
}

TEST(Library, QuantizesACheckpointAndReports) {
  const Model checkpoint = load("examples/digits", {.shapes = {"batch,1,8,8"}});
  const Tensors images = load_tensors("examples/digits/inputs.npz");
  const Quantized result = quantize(checkpoint, {.samples = {images}, .tolerance = 0.1});
  EXPECT_EQ(result.calibration_samples + result.held_out_samples, 36);
  EXPECT_EQ(result.fidelity.at(0).measure, "classes");
  EXPECT_EQ(result.fidelity.at(0).tolerance, 0.1);
  EXPECT_LT(result.after.bytes, result.before.bytes / 2);
  EXPECT_TRUE(
      std::ranges::any_of(result.layers, [](const auto& layer) { return layer.precision == "int8"; }));

  const Tensor found = Session(result.model, 1).run(images).at("softmax_output");
  const Tensor recorded = load_tensors("examples/digits/mxnet-outputs.npz").at("softmax_output");
  for (size_t i = 0; i < recorded.values<float>().size(); ++i)
    EXPECT_NEAR(found.values<float>()[i], recorded.values<float>()[i], 0.1);
}

TEST(Library, QuantizeRefuses) {
  const auto kind_of = [](const QuantizeOptions& options) {
    return failure_of([&] { quantize("examples/digits", options, {.shapes = {"batch,1,8,8"}}); }).kind();
  };
  const std::string path = "examples/digits/inputs.npz";
  EXPECT_EQ(kind_of({}), ErrorKind::kBadInput);
  EXPECT_EQ(kind_of({.samples_path = path, .weights = "int3"}), ErrorKind::kBadInput);
  EXPECT_EQ(kind_of({.samples_path = path, .tolerance = 0.1, .strict = true}), ErrorKind::kNotVerified);
}

TEST(Library, ModelInMemoryReadsNoExternalData) {
  const std::string message = failure_of([] { parse(model_with_external_data()); }).what();
  EXPECT_NE(message.find("has no folder"), std::string::npos) << message;
}

TEST(Library, ExternalDataIsKeptAndSerialized) {
  const std::filesystem::path folder = testing::TempDir() + "nnferry-library-" + std::to_string(getpid());
  std::filesystem::create_directory(folder);
  std::ofstream(folder / "model.onnx") << model_with_external_data();
  std::ofstream(folder / "w.onnx") << "data";
  const Model derived = convert(load(folder / "model.onnx"), {}).model;
  const std::string message = failure_of([&] { save(derived, folder / "w.onnx"); }).what();
  EXPECT_NE(message.find("holds the weights"), std::string::npos) << message;
  EXPECT_NE(serialize(parse(serialize(derived))).find("data"), std::string::npos);
  std::filesystem::remove_all(folder);
}

}  // namespace
