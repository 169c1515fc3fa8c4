#include <gtest/gtest.h>

#include <cmath>

#include "formats/onnx_text/onnx_text.h"
#include "support/errors.h"

namespace nnferry {
namespace {

using namespace std::string_literals;

Node& first_node(const Graph& graph) { return *graph.nodes(); }

Attribute attribute_from(const std::string& text) {
  return first_node(*parse_onnx_text("g () => () { y = Op <" + text + "> () }").graph).attributes().front();
}

std::string nested_graphs(int depth) {
  std::string text = "g () => () {}";
  for (int level = 0; level < depth; ++level) text = "g () => () { y = Op <body = " + text + "> () }";
  return text;
}

TEST(TextReader, ConnectsValuesAndResolvesOperators) {
  const Model model = parse_onnx_text(R"(
    <ir_version: 8, opset_import: ["" : 13], metadata_props: ["author" : "me"]>
    g (float[N,?,3] x, float high = {6}) => (float[] y) <float[N,?,3] t> {
      ["first/relu"] t = Relu (x)  # a comment
      y = Clip (t, , high)
    })");
  const Graph& graph = *model.graph;
  EXPECT_EQ(model.annotations.metadata.front().second, "me");
  EXPECT_EQ(to_string(graph.inputs()[0].declared.type), "float[N,?,3]");
  EXPECT_FALSE(graph.outputs()[0].declared.type.shape);
  EXPECT_EQ(graph.input(1)->initial_tensor().item<float>(), 6);
  EXPECT_EQ(first_node(graph).label(), "node 'first/relu' (Relu-13)");
  const Node& clip = *graph.output(0)->producer();
  EXPECT_EQ(clip.input(0), first_node(graph).output());
  EXPECT_TRUE(clip.input(0)->declared);
  EXPECT_EQ(clip.input(1), nullptr);
  EXPECT_EQ(clip.input(2), graph.input(1));
}

TEST(TextReader, SubgraphsCaptureOuterValues) {
  const Model model = parse_onnx_text(R"(g (bool c, float x) => (y) {
    y = If (c) <then_branch = a () => (r) { r = Neg (x) }, else_branch = "b/c" () => (x) {}> })");
  const std::vector<Graph*> branches = first_node(*model.graph).subgraphs();
  EXPECT_EQ(first_node(*branches[0]).input(0), model.graph->input(1));
  EXPECT_EQ(branches[1]->output(0), model.graph->input(1));
  EXPECT_EQ(branches[1]->name, "b/c");
}

TEST(TextReader, Functions) {
  const Model model = parse_onnx_text(R"(g (x) => (y) { y = my.lib.F:fast (x) }
    <domain: "my.lib", overload: "fast", opset_import: ["" : 16]>
    F <axis, slope: float = 2> (float[3] v) => (seq) { seq = LeakyRelu <alpha: float = @slope> (v) })");
  const Function* function = model.find_function(first_node(*model.graph));
  ASSERT_NE(function, nullptr);
  EXPECT_EQ(function->attribute_names, std::vector<std::string>{"axis"});
  EXPECT_EQ(function->attribute_defaults.front().floats, std::vector<float>{2});
  EXPECT_EQ(first_node(*function->body).attribute("alpha")->reference, "slope");
  EXPECT_EQ(to_string(function->body->input(0)->declared->type), "float[3]");
  EXPECT_EQ(function->body->output(0)->name(), "seq");
}

TEST(TextReader, AnAttributeTakesItsTypeFromItsValue) {
  const std::pair<std::string, std::string> cases[] = {
      {"a = 1", "int"},
      {"a = 1e3", "float"},
      {"a = -inf", "float"},
      {"a: float = 1", "float"},
      {"a = [1.5, 2]", "floats"},
      {"a: ints = []", "ints"},
      {R"(a = ["x"])", "strings"},
      {"a = float {1}", "tensor"},
      {"a = int64[1] named = {1}", "tensor"},
      {"a = [float {1}, bool {0}]", "tensors"},
      {"a = seq(map(int64, float[2]))", "type_proto"},
      {"a = infer () => () {}", "graph"},
  };
  for (const auto& [text, type] : cases) EXPECT_EQ(name_of(attribute_from(text).type), type) << text;
}

TEST(TextReader, Elements) {
  EXPECT_EQ(parse_tensor_text("int8[2] {-128, 127}").ints(), (Ints{-128, 127}));
  EXPECT_EQ(parse_tensor_text("int4[3] {241, 7}").ints(), (Ints{1, -1, 7}));
  EXPECT_EQ(parse_tensor_text("float16 {15360}").item<float>(), 1);
  EXPECT_EQ(parse_tensor_text("uint64 {18446744073709551615}").item<uint64_t>(), UINT64_MAX);
  EXPECT_EQ(parse_tensor_text("float {1e-60}").item<float>(), 0);
  EXPECT_EQ(parse_tensor_text("complex64[1] {1, 2}").raw(), parse_tensor_text("float[2] {1, 2}").raw());
  EXPECT_EQ(parse_tensor_text(R"(string {"a\"\\\n#"})").strings()[0], "a\"\\n#");
  EXPECT_EQ(parse_tensor_text("float[0,2] {}").shape(), (Ints{0, 2}));
  EXPECT_TRUE(std::isnan(parse_tensor_text("double {NaN}").item<double>()));
}

TEST(TextReader, ByteOrderMarkAndCrlfChangeNothing) {
  const Model model = parse_onnx_text("\xEF\xBB\xBF<doc_string: \"a\r\nb\"> # note\r\ng () => () {\r\n}\r\n");
  EXPECT_EQ(model.annotations.doc, "a\nb");
  EXPECT_EQ(parse_onnx_text("<doc_string: \"a\r\nb\">\ng () => () {}").annotations.doc, "a\r\nb");
}

TEST(TextReader, ErrorsSayWhereAndWhat) {
  const std::pair<std::string, std::string> cases[] = {
      {"", "line 1, column 1: expected a name, but the text ends"},
      {"g (x) => (y) {\n  y = Relu x\n}", "line 2, column 12: expected '(', found 'x'"},
      {"\"é\" (x) -> (y) {}", "line 1, column 9: expected '=>'"},
      {"g (\"x) => (y) {}", "line 1, column 4: this string has no closing quote"},
      {"g () => () {", "expected a node or '}', but the text ends"},
      {"g () => () {} \0"s, "expected a function, found '\\x00'"},
      {"<opset: 13> g () => () {}", "expected ir_version, opset_import"},
      {"g (float[2] x = {1}) => () {}", "float[2] has 2 elements, but 1 are given"},
      {"g (float[1000000000000] x = {1}) => () {}", "but 1 are given"},
      {"g (float[N] x = {1}) => () {}", "fixed shape, found float[N]"},
      {"g (float x = {1e39}) => () {}", "within the range of its type, found '1e39'"},
      {"g (uint8 x = {256}) => () {}", "256 is outside [0, 255]"},
      {"g (float16 x = {1.5}) => () {}", "bit patterns"},
      {"g (int4[2] x = ...) => () {}", "onnx.printer left these elements out"},
      {"g (int4[2] x = {1, 2}) => () {}", "written as 1 packed bytes"},
      {R"(g (float x = ["location" : "w.bin"]) => () {})", "external data is not read from ONNX text"},
      {"g () => () { y = Op <a = []> () }", "an empty list needs a list type"},
      {"g () => () { y = Op <a = [1, 2.5]> () }", "'a' is of type int, but a value of type float"},
  };
  for (const auto& c : cases) EXPECT_TRUE(fails_with(c.second, [&] { parse_onnx_text(c.first); })) << c.first;
}

TEST(TextReader, NestingIsLimited) {
  EXPECT_EQ(parse_onnx_text(nested_graphs(kMaxGraphDepth)).graph->node_count(), 1);
  EXPECT_TRUE(fails_with("limit of 64", [] { parse_onnx_text(nested_graphs(kMaxGraphDepth + 1)); }));
  std::string types = "g (";
  for (int level = 0; level < 100000; ++level) types += "seq(";
  EXPECT_TRUE(fails_with("limit of 64", [&] { parse_onnx_text(types); }));
}

}  // namespace
}  // namespace nnferry
