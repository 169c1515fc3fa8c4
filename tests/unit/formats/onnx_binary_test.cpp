#include "formats/onnx/onnx_binary.h"

#include <gtest/gtest.h>

#include "formats/onnx_text/onnx_text.h"
#include "formats/protobuf_bytes.h"
#include "support/errors.h"
#include "support/scratch_folder.h"

namespace nnferry {
namespace {

using namespace std::string_literals;

const std::string kOne = "\0\0\x80\x3f"s;  // as floats
const std::string kTwo = "\0\0\0\x40"s;

Model read(const std::string& file) { return read_onnx(Bytes::adopt(file), "model.onnx"); }

std::string written(const Model& model) {
  const ScratchFolder folder;
  write_onnx(model, folder.path("out.onnx"));
  return folder.read("out.onnx");
}

std::string tensor_header(DType dtype, int64_t size) {
  return field(1, size) + field(2, static_cast<int>(dtype));
}

std::string model_with_attribute(const std::string& attribute) {
  return model_with_graph(field(1, field(5, field(1, "a") + attribute)));
}

std::string model_with_input_type(const std::string& type) {
  return model_with_graph(field(11, field(2, type)));
}

TEST(OnnxBinary, ReadsElementsInEveryEncoding) {
  using enum DType;
  const std::pair<std::string, const char*> cases[] = {
      {tensor_header(kFloat, 2) + field(9, kOne + kTwo), "float[2] {1, 2}"},
      {tensor_header(kFloat, 2) + field(4, kOne + kTwo), "float[2] {1, 2}"},
      {tensor_header(kFloat, 3) + '\x25' + kOne + field(4, kTwo) + '\x25' + kOne, "float[3] {1, 2, 1}"},
      {field(7, "\1\2") + field(1, "\1\2") + field(2, 7), "int64[1,2] {1, 2}"},
      {tensor_header(kInt8, 2) + field(5, -128) + field(5, 127), "int8[2] {-128, 127}"},
      {tensor_header(kUint64, 1) + field(11, -1), "uint64[1] {18446744073709551615}"},
      {tensor_header(kFloat16, 1) + field(5, 0xbc00), "float16[1] {48128}"},
      {tensor_header(kInt4, 3) + field(5, 0xf1) + field(5, 7), "int4[3] {241, 7}"},
      {tensor_header(kString, 2) + field(6, "") + field(6, "a"), R"(string[2] {"", "a"})"},
  };
  for (const auto& [tensor, expected] : cases) {
    const Model model = read(model_with_tensor(tensor));
    EXPECT_TRUE(identical(model.graph->initializers()[0]->initial_tensor(), parse_tensor_text(expected)))
        << expected;
  }
}

TEST(OnnxBinary, RawAndPackedWeightsAreNotCopied) {
  for (const uint32_t number : {4, 9}) {
    const Bytes file = Bytes::adopt(model_with_tensor(tensor_header(DType::kFloat, 1) + field(number, kOne)));
    const Model model = read_onnx(file, "model.onnx");
    const void* elements = model.graph->initializers()[0]->initial_tensor().raw().data();
    EXPECT_EQ(elements, file.view.data() + file.view.find(kOne));
  }
}

TEST(OnnxBinary, AnAttributeMayLeaveOutItsTypeOrAZero) {
  const Model untyped = read(model_with_attribute(field(8, "\1\2")));
  const Attribute& list = (*untyped.graph->nodes()).attributes()[0];
  EXPECT_EQ(list.type, AttributeType::kInts);
  EXPECT_EQ(list.ints, (Ints{1, 2}));
  // From IR version 2 on, the type is required.
  EXPECT_EQ(written(untyped), model_with_attribute(field(8, 1) + field(8, 2) + field(20, 7)));

  const Model zero = read(model_with_attribute(field(20, 2)));
  EXPECT_EQ((*zero.graph->nodes()).attributes()[0].ints, Ints{0});
}

TEST(OnnxBinary, ABrokenModelLoadsAndIsWrittenAsItWas) {
  const auto node = [](const char* input, const char* output, const std::string& rest = "") {
    return field(1, field(1, input) + field(2, output) + field(4, "Op") + rest);
  };
  const auto output = [](const char* name) { return field(12, field(1, name)); };
  const std::string body = node("later", "y") + output("y") + output("unknown");
  const std::string subgraph = field(5, field(1, "body") + field(6, body) + field(20, 5));
  const std::string weight = field(5, tensor_header(DType::kFloat, 1) + field(8, "w") + field(9, kOne));
  const std::string file =
      model_with_graph(node("later", "y", subgraph) + node("nowhere", "later") + node("", "y") +
                       node("y", "") + weight + weight + output("y") + output(""));
  EXPECT_EQ(written(read(file)), file);
}

TEST(OnnxBinary, NamesWhatIsWrongWithAFile) {
  const std::string floats = tensor_header(DType::kFloat, 2);
  const std::pair<std::string, const char*> cases[] = {
      {"", "model.onnx: the file is empty"},
      {field(1, 10), "there is no graph"},
      {"<html>", "another format"},
      {"\x3a\x80\x80\x80\x80\x10", "truncated"},  // a graph of 4 GiB
      {field(7, 1), "field 7 does not hold text or a message"},
      {field(7, "") + field(7, ""), "field 7 occurs twice"},
      {model_with_tensor(floats + field(9, kOne)), "tensor 'w': float[2] takes 8 bytes, but 4 are stored"},
      {model_with_tensor(tensor_header(DType::kInt64, int64_t{1} << 50)), "but 0 are given"},
      {model_with_tensor(floats + field(7, "\1\2")), "not in the list for type float"},
      {model_with_tensor(floats + field(4, kOne) + field(9, kOne + kTwo)), "stored in two places"},
      {model_with_tensor(field(1, "\x80")), "a number does not end"},
      {model_with_tensor(field(2, 99)), "99 is not the code of an ONNX element type"},
      {model_with_attribute(field(20, 258)), "258 is not the code of an attribute type"},
      {model_with_attribute(field(20, 4)), "attribute 'a' of type tensor has 0 values"},
  };
  for (const auto& row : cases) EXPECT_TRUE(fails_with(row.second, [&] { read(row.first); }));
}

TEST(OnnxBinary, EveryTruncationIsRefused) {
  const std::string file = model_with_tensor(tensor_header(DType::kFloat, 2) + field(9, kOne + kTwo));
  for (size_t size = 1; size < file.size(); ++size) {
    EXPECT_TRUE(fails_with("truncated", [&] { read(file.substr(0, size)); })) << size;
  }
}

TEST(OnnxBinary, LimitsHoldOnBothSides) {
  const auto nested_graphs = [](int depth) {
    std::string graph;
    for (int level = 0; level < depth; ++level) graph = field(1, field(5, field(6, graph) + field(20, 5)));
    return model_with_graph(graph);
  };
  const auto nested_types = [](int depth) {
    std::string type;
    for (int level = 0; level < depth; ++level) type = field(4, field(1, type));
    return model_with_input_type(type);
  };
  const auto declared_rank = [](int rank) {
    std::string shape;
    for (int axis = 0; axis < rank; ++axis) shape += field(1, "");
    return model_with_input_type(field(1, field(2, shape)));
  };
  for (const std::string& file : {nested_graphs(64), nested_types(64), declared_rank(64)}) {
    EXPECT_EQ(written(read(file)), file);
  }
  for (const std::string& file : {nested_graphs(65), nested_types(65), declared_rank(65)}) {
    EXPECT_TRUE(fails_with("the limit of 64", [&] { read(file); }));
  }
}

}  // namespace
}  // namespace nnferry
