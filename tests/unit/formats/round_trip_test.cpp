#include "formats/onnx/round_trip.h"

#include <gtest/gtest.h>

#include <string>
#include <vector>

#include "formats/onnx/onnx_binary.h"
#include "formats/onnx_text/onnx_text.h"
#include "support/errors.h"
#include "support/scratch_folder.h"

namespace nnferry {
namespace {

const std::string kText = R"(<ir_version: 8, opset_import: ["" : 17]>
  g (float[2] x) => (float[2] y) <float[2] w = {1, 2}> { a = Elu<alpha = 0.5>(x) b = Neg(a) y = Add(a, w) })";

TEST(RoundTrip, AnyChangeOfMeaningIsFound) {
  const char* changes[][3] = {
      {"17", "16", "an opset"},
      {"float[2] x", "float[3] x", "the type of 'x'"},
      {"{1, 2}", "{1, 3}", "the elements of a constant"},
      {"0.5", "0.25", "attribute 'alpha'"},
      {"Neg", "Abs", "the operator"},
      {"Add(a", "Add(b", "the name of a value"},
  };
  const Model model = parse_onnx_text(kText);
  for (const auto* change : changes) {
    std::string text = kText;
    text.replace(text.find(change[0]), std::string(change[0]).size(), change[1]);
    const auto read = [&] { return parse_onnx_text(text); };
    EXPECT_TRUE(fails_with(change[2], [&] { require_round_trip(model, read, ComparedTensors::kSmall); }));
  }
}

TEST(RoundTrip, TwoValuesOfOneNameAreNotWritten) {
  const Model model = parse_onnx_text(R"(<ir_version: 8, opset_import: ["" : 17]>
    g (float[2] x) => (float[2] y) { a = Relu(x) b = Neg(x) y = Sub(a, b) })");
  for (Node& node : model.graph->nodes()) {
    if (node.is("Neg")) node.output()->rename("a");
  }
  const ScratchFolder folder;
  const std::string path = folder.write("model.onnx", "old");
  EXPECT_TRUE(fails_with("stands for another value", [&] { write_onnx(model, path); }));
  EXPECT_TRUE(fails_with("stands for another value", [&] { encode_onnx(model); }));
  EXPECT_EQ(folder.names(), std::vector<std::string>{"model.onnx"});
  EXPECT_EQ(folder.read("model.onnx"), "old");
}

}  // namespace
}  // namespace nnferry
