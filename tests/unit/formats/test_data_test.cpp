#include "formats/onnx/test_data.h"

#include <gtest/gtest.h>

#include "formats/onnx_text/onnx_text.h"
#include "formats/protobuf_bytes.h"
#include "support/errors.h"
#include "support/scratch_folder.h"

namespace nnferry {
namespace {

// A TensorProto with a uint8 scalar.
std::string scalar(char value, const std::string& name = "") {
  return field(2, 2) + (name.empty() ? "" : field(8, name)) + field(9, std::string(1, value));
}

Model model_with_inputs(const std::string& inputs) {
  return parse_onnx_text(R"(<ir_version: 10, opset_import: ["" : 21]> g ()" + inputs + ") => () {}");
}

Type type_of(const std::string& text) {
  return model_with_inputs(text + " x").graph->inputs()[0].declared.type;
}

class TestData : public testing::Test {
 protected:
  Feeds read_inputs() const { return read_test_data(folder.path(), "input", model.graph->inputs()); }
  int input(std::string_view name) const { return find_named(read_inputs(), name)->tensor().item<int32_t>(); }

  ScratchFolder folder;
  Model model = model_with_inputs("uint8 w = {9}, uint8 a, uint8 b");
};

TEST_F(TestData, EachKindOfValueIsReadAndWrittenAsOnnxDataSays) {
  struct Case {
    std::string type;
    std::string file;
    std::string datum;
  };
  const std::string name = field(1, "v");
  const std::string two_scalars = field(2, 1) + field(3, scalar(1)) + field(3, scalar(2));
  const std::string map = field(2, 7) + field(3, -5) + field(3, 6) + field(5, two_scalars);
  const Case cases[] = {
      {"uint8", scalar(1, "v"), "uint8[]"},
      {"seq(uint8)", name + two_scalars, "sequence of 2"},
      {"seq(seq(uint8))", name + field(2, 3), "sequence of 0"},
      {"optional(uint8)", name + field(2, 1), "empty optional"},
      {"optional(seq(uint8))", name + field(2, 3) + field(5, two_scalars), "optional sequence of 2"},
      {"map(string, uint8)", name + field(2, 8) + field(4, "k") + field(4, "") + field(5, two_scalars),
       "map"},
      {"seq(map(int64, uint8))", name + field(2, 4) + field(6, map), "sequence of 1"},
  };
  for (const Case& c : cases) {
    const Datum datum = read_value_file(folder.write("in.pb", c.file), type_of(c.type));
    EXPECT_EQ(datum.type_text(), c.datum);
    AtomicFile file(folder.path("out.pb"));
    write_value(file, read_value_name(folder.path("in.pb")), datum, type_of(c.type));
    file.commit();
    EXPECT_EQ(folder.read("out.pb"), c.file) << c.type;
  }
}

TEST_F(TestData, AnEmptySequenceTakesTheExpectedElementType) {
  EXPECT_EQ(read_value_file(folder.write("in.pb", field(2, 1)), type_of("seq(double[])")).dtype(),
            DType::kDouble);
}

TEST_F(TestData, ATensorDoesNotPassForAnEmptyContainer) {
  const std::string path = folder.write("in.pb", scalar(1));
  for (const char* type : {"seq(uint8)", "optional(uint8)", "map(int64, uint8)"}) {
    EXPECT_TRUE(fails_with("does not hold the expected", [&] { read_value_file(path, type_of(type)); }));
  }
}

TEST_F(TestData, PositionsCountInputsWithoutADefaultFirst) {
  folder.write("input_0.pb", scalar(1));
  folder.write("input_1.pb", scalar(2, "not an input"));
  folder.write("input_2.pb", scalar(3));
  EXPECT_EQ((Ints{input("a"), input("b"), input("w")}), (Ints{1, 2, 3}));
}

TEST_F(TestData, AStoredNameWinsOverThePosition) {
  folder.write("input_0.pb", scalar(1, "b"));
  folder.write("input_7.PB", scalar(2, "a"));
  EXPECT_EQ((Ints{input("a"), input("b")}), (Ints{2, 1}));
}

TEST_F(TestData, FilesThatDoNotFitTheModelAreRefused) {
  folder.write("input_3.pb", scalar(1));
  EXPECT_TRUE(fails_with("one file too many: the model has 3 inputs", [&] { read_inputs(); }));
  folder.write("input_3.pb", scalar(1, "a"));
  folder.write("input_0.pb", scalar(1));
  EXPECT_TRUE(fails_with("are both for input 'a'", [&] { read_inputs(); }));
}

TEST_F(TestData, WritingRemovesStaleFilesOfItsPrefixOnly) {
  for (const char* name : {"input_0.pb", "input_5.pb", "input_notes.pb", "output_5.pb"})
    folder.write(name, "old");
  write_test_data(folder.path(), "input", {{"b", Tensor::scalar<uint8_t>(4)}}, model.graph->inputs());
  EXPECT_EQ(folder.names(), (std::vector<std::string>{"input_1.pb", "input_notes.pb", "output_5.pb"}));
  EXPECT_EQ(folder.read("input_1.pb"), scalar(4, "b"));
}

TEST_F(TestData, WritingCreatesTheFolder) {
  write_test_data(folder.path("new/set"), "output", {{"w", Tensor::scalar<uint8_t>(4)}},
                  model.graph->inputs());
  EXPECT_EQ(folder.read("new/set/output_0.pb"), scalar(4, "w"));
}

}  // namespace
}  // namespace nnferry
