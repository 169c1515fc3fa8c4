#include <gtest/gtest.h>

#include <bit>
#include <random>

#include "formats/onnx_text/onnx_text.h"
#include "support/errors.h"

namespace nnferry {
namespace {

using namespace std::string_literals;

Model round_trip(const Model& model) { return parse_onnx_text(to_onnx_text(model)); }

Model with_initializer(const Tensor& tensor) {
  Model model;
  model.graph->set_initializer(model.graph->add_value("w"), StoredTensor{tensor});
  return model;
}

Model with_attribute(Attribute attribute) {
  Model model = parse_onnx_text("g () => (y) { y = Constant () }");
  model.graph->output(0)->producer()->add_attribute(std::move(attribute));
  return model;
}

Tensor only_initializer(const Model& model) { return model.graph->initializers().front()->initial_tensor(); }

SparseTensor sparse_vector(int64_t size) {
  return {.values = {Tensor::vector<float>({5})}, .indices = {Tensor::vector<int64_t>({1})}, .shape = {size}};
}

TEST(TextWriter, WritesWhatItRead) {
  const std::string text = R"(<
  ir_version: 10,
  opset_import: ["" : 17, "my.lib" : 1],
  producer_name: "me",
  metadata_props: ["k" : "v"]
>
g (bool c, float[N,"a b",?] x, seq(map(string, double[])) "map") => (y, opaque(my.lib, Handle) h) <
  int64[2] axes = {0, -1},
  optional(sparse_tensor(float[2])) t
> {
  ["a/b"] t, "", h = my.lib.F:fast <slope = 1.0, none: ints = []> (x, "", axes)
  y = If (c) <
    then_branch = a () => (r) {
      r = Constant <value = float {-0.0}> ()
    },
    else_branch = b () => (x) {
    }
  >
}

<
  domain: "my.lib",
  overload: "fast",
  opset_import: ["" : 17]
>
F <none, slope = 0.1> (v) => (r) {
  r = LeakyRelu <alpha: float = @slope> (v)
}
)";
  const Model model = parse_onnx_text(text);
  EXPECT_EQ(to_onnx_text(model), text);
  EXPECT_TRUE(lost_in_text(model).empty());
}

TEST(TextWriter, EveryElementTypeKeepsItsBits) {
  std::mt19937 random(1);
  for (int code = 1; code < kDTypeCount; ++code) {
    const DType dtype = dtype_from_code(code);
    if (dtype == DType::kString) continue;
    std::vector<uint8_t> raw(raw_size(dtype, 400));
    // With the lowest bit of each byte clear, no float or double is a NaN.
    for (uint8_t& byte : raw) byte = dtype == DType::kBool ? random() % 2 : random() & 0xFE;
    const Tensor tensor = Tensor::from_raw(dtype, {2, 200}, Bytes::adopt(raw));
    EXPECT_TRUE(identical(only_initializer(round_trip(with_initializer(tensor))), tensor)) << name_of(dtype);
  }
}

TEST(TextWriter, AnyNameStaysAName) {
  for (const std::string& name :
       {"a\"b\\"s, "x) => (y"s, "1\r\n2\n# 3"s, "\0\x1b"s, "float"s, "nan"s, "名"s}) {
    const Model model = parse_onnx_text("g (x) => (y) { y = Relu (x) }");
    model.graph->input(0)->rename(name);
    Node& node = *model.graph->output(0)->producer();
    node.name = node.op_type = node.domain = name;
    const Model read = round_trip(model);
    const Node& read_node = *read.graph->output(0)->producer();
    EXPECT_EQ(read_node.input(0), read.graph->input(0));
    EXPECT_EQ(read.graph->input(0)->name(), name);
    EXPECT_EQ(read_node.name + read_node.op_type + read_node.domain, name + name + name);
  }
}

TEST(TextWriter, SparseConstantsBecomeDense) {
  const Tensor dense = Tensor::vector<float>({0, 5, 0});
  Model model;
  model.graph->set_initializer(model.graph->add_value("w"), sparse_vector(3));
  EXPECT_TRUE(identical(only_initializer(round_trip(model)), dense));
  EXPECT_EQ(lost_in_text(model).size(), 1);

  Attribute attribute;
  attribute.name = "sparse_value";
  attribute.type = AttributeType::kSparseTensor;
  attribute.sparse_tensors = {sparse_vector(3)};
  const Model read = round_trip(with_attribute(attribute));
  EXPECT_TRUE(identical(read.graph->output(0)->producer()->attribute("value")->tensors[0].tensor, dense));

  attribute.sparse_tensors = {sparse_vector(int64_t{1} << 40)};
  EXPECT_TRUE(fails_with("a sparse tensor as large as", [&] { to_onnx_text(with_attribute(attribute)); }));
}

TEST(TextWriter, RefusesWhatTheSyntaxCannotHold) {
  const Model sparse = parse_onnx_text("g (sparse_tensor(float[3]) x) => () {}");
  sparse.graph->set_initializer(sparse.graph->input(0), sparse_vector(3));
  EXPECT_TRUE(fails_with("'x', which is declared sparse", [&] { to_onnx_text(sparse); }));
  const Model lists = parse_onnx_text("g () => (y) { y = Op <a = [float {1}]> () }");
  EXPECT_TRUE(fails_with(
      "node of 'y' (Op): ONNX text cannot hold attribute 'a' of type tensors; write the model as .onnx",
      [&] { to_onnx_text(lists); }));
  EXPECT_TRUE(fails_with("'\\xff', which is not UTF-8", [] {
    to_onnx_text(with_attribute({"a", "\xff"s}));
  }));
}

TEST(TextWriter, TellsWhatIsLost) {
  const Model model =
      parse_onnx_text(R"(<doc_string: "kept"> g () => (y) { y = Op <body = "a/b" () => () {}> () })");
  Node& node = *model.graph->output(0)->producer();
  node.annotations.doc = "lost";
  node.add_attribute({"a", std::vector<float>{std::bit_cast<float>(0x7FC00001)}});
  const std::vector<std::string> expected = {"doc strings inside the graph", "the payload bits of NaNs",
                                             "the spelling of subgraph names that need quotes"};
  EXPECT_EQ(lost_in_text(model), expected);
}

}  // namespace
}  // namespace nnferry
