#include "formats/onnx/external_data.h"

#include <gtest/gtest.h>

#include "base/files/mapped_file.h"
#include "formats/onnx/onnx_binary.h"
#include "formats/protobuf_bytes.h"
#include "support/errors.h"
#include "support/scratch_folder.h"

namespace nnferry {
namespace {

using Names = std::vector<std::string>;

// A model with four bytes of weights in another file.
std::string model_using(const std::string& location, const std::string& offset = "2",
                        const std::string& length = "4") {
  const auto entry = [](const char* key, const std::string& value) {
    return field(13, field(1, key) + field(2, value));
  };
  return model_with_tensor(field(1, 4) + field(2, 2) + entry("location", location) + entry("offset", offset) +
                           entry("length", length) + field(14, 1));
}

Model load(const std::string& path) { return read_onnx(map_file(path), path); }

std::string weights_of(const std::string& path) {
  return std::string(load(path).graph->initializers()[0]->initial_tensor().raw());
}

class ExternalData : public testing::Test {
 protected:
  std::string convert(const std::string& input, const std::string& output) const {
    return write_onnx(load(folder.path(input)), folder.path(output), folder.path(input));
  }

  ScratchFolder folder;
};

TEST_F(ExternalData, IsReadFromUnderTheModelsFolder) {
  folder.write("sub/data", "..abcd..");
  EXPECT_EQ(weights_of(folder.write("model.onnx", model_using("sub/data"))), "abcd");
  EXPECT_EQ(weights_of(folder.link("elsewhere/link.onnx", "../model.onnx")), "abcd");
}

TEST_F(ExternalData, IsReadFromACacheOfLinks) {
  folder.write("blobs/1", model_using("model.data"));
  folder.write("blobs/2", "..abcd");
  folder.link("snapshots/main/model.data", "../../blobs/2");
  EXPECT_EQ(weights_of(folder.link("snapshots/main/model.onnx", "../../blobs/1")), "abcd");
}

TEST_F(ExternalData, IsNotReadFromOutside) {
  const std::string outside = folder.write("models-private/data", "..abcd");
  folder.link("models/file_link", outside);
  folder.link("models/folder_link", "../models-private");
  for (const std::string& location :
       Names{outside, "../models-private/data", "file_link", "folder_link/data"}) {
    const std::string path = folder.write("models/model.onnx", model_using(location));
    EXPECT_TRUE(fails_with("lies outside the model's folder", [&] { load(path); })) << location;
  }
}

TEST_F(ExternalData, NamesWhatIsWrong) {
  folder.write("data", "..abcd");
  const std::pair<std::string, const char*> cases[] = {
      {model_using("absent"), "tensor 'w': external data file 'absent' is missing"},
      {model_using(""), "no file is named"},
      {model_using("."), "is not a regular file"},
      {model_using("data", "3"), "'data' is too short: it has 6 bytes, but 4 are needed from offset 3"},
      {model_using("data", "9223372036854775807"), "is too short"},
      {model_using("data", "-1"), "the offset of its external data is '-1'"},
      {model_using("data", "0", "5"), "uint8[4] takes 4 bytes, but 5 are stored"},
  };
  for (const auto& row : cases) {
    EXPECT_TRUE(fails_with(row.second, [&] { load(folder.write("model.onnx", row.first)); }));
  }
}

TEST_F(ExternalData, AnOutputReplacesItsOwnDataAlsoInPlace) {
  folder.write("data", "..abcd");
  folder.write("in.onnx", model_using("data"));
  convert("in.onnx", "out.onnx");
  convert("in.onnx", "out.onnx");
  convert("out.onnx", "./out.onnx");
  EXPECT_EQ(folder.names(), (Names{"data", "in.onnx", "out.onnx", "out.onnx.data"}));
  EXPECT_EQ(weights_of(folder.path("out.onnx")), "abcd");
}

TEST_F(ExternalData, TheInputsDataIsKeptThoughItHasTheOutputsName) {
  folder.write("out.onnx.data", "..abcd");
  folder.write("in.onnx", model_using("out.onnx.data"));
  convert("in.onnx", "out.onnx");
  convert("in.onnx", "out.onnx");
  EXPECT_EQ(folder.names(), (Names{"in.onnx", "out.onnx", "out.onnx.1.data", "out.onnx.data"}));
  EXPECT_EQ(folder.read("out.onnx.data"), "..abcd");
  EXPECT_EQ(weights_of(folder.path("out.onnx")), "abcd");
}

TEST_F(ExternalData, DataThatTheInputSharesWithTheOldOutputIsKept) {
  folder.write("out.onnx.data", "..abcd");
  folder.write("out.onnx", model_using("out.onnx.data"));
  folder.write("backup.onnx", model_using("out.onnx.data"));
  EXPECT_EQ(convert("backup.onnx", "out.onnx"), folder.path("out.onnx.1.data"));
  EXPECT_EQ(weights_of(folder.path("backup.onnx")), "abcd");
  EXPECT_EQ(weights_of(folder.path("out.onnx")), "abcd");
}

TEST_F(ExternalData, TheModelIsNotWrittenOverTheInputsData) {
  folder.write("weights.onnx", "..abcd");
  folder.write("in.onnx", model_using("weights.onnx"));
  EXPECT_TRUE(fails_with("holds the weights of", [&] { convert("in.onnx", "weights.onnx"); }));
  EXPECT_EQ(folder.names(), (Names{"in.onnx", "weights.onnx"}));
}

TEST_F(ExternalData, TakesTheWeightsOfAModelPastTwoGibibytes) {
  // Every weight has the same storage, which counts each time inside a model but once in a data file.
  constexpr int64_t kBytes = 1 << 20;
  const Tensor weight = Tensor::of<uint8_t>({kBytes}, std::vector<uint8_t>(kBytes, 7));
  Model model = {.ir_version = 8};
  for (int count = 0; count < 2048; ++count)
    model.graph->set_initializer(model.graph->add_value(std::to_string(count)), StoredTensor{weight});
  EXPECT_EQ(write_onnx(model, folder.path("out.onnx"), ""), folder.path("out.onnx.data"));
  EXPECT_EQ(folder.names(), (Names{"out.onnx", "out.onnx.data"}));
  EXPECT_LT(folder.read("out.onnx").size(), kBytes);
  EXPECT_TRUE(weights_of(folder.path("out.onnx")) == weight.raw());
}

TEST(ExternalDataWriter, TakesLargeTensorsWhenAskedAndStoresSharedOnesOnce) {
  const StoredTensor small{Tensor::zeros(DType::kUint8, {1023})};
  const StoredTensor large{Tensor::zeros(DType::kUint8, {1024})};
  const StoredTensor huge{Tensor::zeros(DType::kUint8, {100000})};
  ExternalDataWriter writer;
  writer.location = "data";
  EXPECT_FALSE(writer.place(huge));
  writer.takes_large_tensors = true;
  EXPECT_FALSE(writer.place(small));
  EXPECT_EQ(writer.place(large)->offset, 0);
  EXPECT_EQ(writer.place(huge)->offset, 4096);
  EXPECT_EQ(writer.place(large)->offset, 0);
}

}  // namespace
}  // namespace nnferry
