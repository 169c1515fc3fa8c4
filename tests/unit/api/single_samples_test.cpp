#include <gtest/gtest.h>
#include <zip.h>

#include <fstream>
#include <numeric>
#include <string>
#include <vector>

#include "api/io/model_with_inputs.h"
#include "base/budget.h"
#include "base/text.h"
#include "formats/numpy/npy.h"
#include "formats/numpy/npz.h"
#include "support/errors.h"
#include "support/scratch_folder.h"
#include "support/text_model.h"

namespace nnferry {
namespace {

// Each element is its own position, plus `first`.
Tensor counting_up(const Ints& shape, double first = 0) {
  std::vector<double> values(element_count(shape));
  std::iota(values.begin(), values.end(), first);
  return Tensor::of(shape, std::move(values));
}

Source taking(const std::string& inputs, const std::string& nodes = "y = Identity(x)") {
  return {.model = std::make_shared<Model>(model_from(fmt::format("g ({}) => (y) {{ {} }}", inputs, nodes)))};
}

// The inputs are called x and z.
Feeds arrays_shaped(const std::vector<Ints>& shapes) {
  Feeds arrays;
  for (const Ints& shape : shapes) arrays.push_back({arrays.empty() ? "x" : "z", counting_up(shape)});
  return arrays;
}

// The number of samples, and the shape and first element of each input in the last.
std::string outline_of(const GivenSamples& samples) {
  std::string text = std::to_string(samples.count);
  for (const auto& [name, datum] : samples.load(samples.count - 1))
    text += fmt::format(" {}@{}", to_string(datum.tensor().shape()), datum.tensor().as<double>()[0]);
  return text;
}

int64_t mapped_kilobytes() {
  std::ifstream status("/proc/self/status");
  std::string word;
  while (status >> word && word != "RssFile:") continue;
  int64_t kilobytes = 0;
  status >> kilobytes;
  return kilobytes;
}

TEST(SingleSamples, RowsAreSplitAlongTheBatchAxis) {
  const struct {
    std::string inputs;
    std::vector<Ints> shapes;
    std::string expected;
  } cases[] = {
      {"float[N,4] x", {{5, 4}}, "5 [1,4]@16"},
      {"float[?,4] x", {{5, 4}}, "5 [1,4]@16"},
      {"float[1,4] x", {{5, 4}}, "5 [1,4]@16"},
      {"float[2,4] x", {{5, 4}}, "2 [2,4]@8"},
      {"float[1,4] x", {{5, 1, 4}}, "5 [1,4]@16"},
      {"float[3,H,W] x", {{5, 3, 2, 2}}, "5 [3,2,2]@48"},
      {"float[3,H,W] x", {{3, 2, 2}}, "1 [3,2,2]@0"},
      {"float[N,3,2] x", {{3, 2}}, "1 [1,3,2]@0"},
      {"float[N,1,4] x", {{5, 1, 4}}, "5 [1,1,4]@16"},
      {"float[T,1,4] x", {{5, 1, 4}}, "1 [5,1,4]@0"},
      {"float[?,1,4] x", {{5, 1, 4}}, "1 [5,1,4]@0"},
      {"float[T,batch,4] x", {{5, 3, 4}}, "3 [5,1,4]@8"},
      {"float[frames,4] x", {{5, 4}}, "1 [5,4]@0"},
      {"float[N] x", {{5}}, "1 [5]@0"},
      {"float[N] x", {{2, 5}}, "2 [5]@5"},
      {"float[N,4] x, int64 z", {{5, 4}, {}}, "5 [1,4]@16 []@0"},
      {"float[N,4] x, int64 z", {{5, 4}, {5}}, "5 [1,4]@16 []@4"},
      {"float[N,4] x, int64[N] z", {{5, 4}, {5}}, "5 [1,4]@16 [1]@4"},
      {"float[N,4] x, float[?] z", {{5, 4}, {7}}, "5 [1,4]@16 [7]@0"},
      {"float[N,4] x, float[N,2] z", {{5, 4}, {1, 2}}, "5 [1,4]@16 [1,2]@0"},
      {"float[2,4] x, float[N,2] z", {{5, 4}, {5, 2}}, "2 [2,4]@8 [2,2]@4"},
      {"float[N,4] x, float[2,1,3] z", {{2, 4}, {2, 1, 3}}, "2 [1,4]@4 [2,1,3]@0"},
      {"float[?,4] x, float[2,?,3] z", {{5, 4}, {2, 5, 3}}, "5 [1,4]@16 [2,1,3]@12"},
      {"float[images,4] x, float[texts,2] z", {{1, 4}, {5, 2}}, "1 [1,4]@0 [5,2]@0"},
  };
  for (const auto& c : cases) {
    const Samples samples = {.feeds = {arrays_shaped(c.shapes)}};
    EXPECT_EQ(outline_of(read_single_samples(taking(c.inputs), samples).samples), c.expected) << c.inputs;
  }
}

TEST(SingleSamples, ARecurrentLayerHasItsBatchSecond) {
  const Source source = taking("float[?,?,1] x", R"(w = Constant<value = float[1,1,1] {1}>()
                                                    y = RNN<hidden_size = 1>(x, w, w))");
  const GivenSamples samples = read_single_samples(source, {.feeds = {arrays_shaped({{3, 2, 1}})}}).samples;
  ASSERT_EQ(samples.count, 2);
  EXPECT_EQ(samples.load(1)[0].datum.tensor().ints(), (Ints{1, 3, 5}));
}

TEST(SingleSamples, WhatDoesNotFitIsNamed) {
  const struct {
    std::string inputs;
    std::vector<Ints> shapes;
    std::string message;
  } cases[] = {
      {"float[N,3,2,2] x",
       {{5, 2, 2, 3}},
       "a.npz: input 'x' is given as [5,2,2,3], but the model takes [N,3,2,2]; save that shape, or many "
       "samples "
       "as [samples,3,2,2], with the channels before the height"},
      {"float[4] x", {{12}}, "[samples,4]"},
      {"float[8,4] x", {{5, 4}}, "a.npz: input 'x' is given as [5,4], but one sample takes 8 rows"},
      {"float[N,4] x", {{0, 4}}, "one sample takes 1 row"},
      {"float[N,4] x, float[N,4] z", {{5, 4}, {4, 4}}, "which are 5 samples and 4"},
      {"float[N,4] x, float[N,4] z", {{5, 4}}, "input 'z': it is not given"},
      {"float[N,4] x", {{5, 4}, {5}}, "input 'z': there is no such input"},
  };
  const ScratchFolder folder;
  EXPECT_TRUE(
      fails_with("holds no samples", [&] { read_single_samples(taking("float x"), {folder.path()}); }));
  for (const auto& c : cases) {
    write_npz(folder.path("a.npz"), arrays_shaped(c.shapes));
    EXPECT_TRUE(fails_with(c.message, [&] { read_single_samples(taking(c.inputs), {folder.path()}); }));
  }
}

TEST(SingleSamples, AFolderHoldsBatchesOrSamplesOfManyLengths) {
  const ScratchFolder folder;
  write_npy(folder.path("9.npy"), counting_up({3, 1}));
  write_npz(folder.path("10.npz"), {{"x", counting_up({2, 1}, 3)}});
  const GivenSamples batches = read_single_samples(taking("float[?,1] x"), {folder.path()}).samples;
  ASSERT_EQ(batches.count, 5);
  for (const int index : {4, 0, 3, 2, 1, 4})
    EXPECT_EQ(batches.load(index)[0].datum.tensor().item<float>(), index);
  EXPECT_EQ(batches.name(4), "row 1 of '10.npz'");

  write_npy(folder.path("11.npy"), counting_up({7, 1}));
  EXPECT_EQ(outline_of(read_single_samples(taking("float[?,1] x"), {folder.path()}).samples), "3 [7,1]@0");
  EXPECT_EQ(outline_of(read_single_samples(taking("float[batch,1] x"), {folder.path()}).samples),
            "12 [1,1]@6");
}

TEST(SingleSamples, PicturesInFoldersFillAFixedBatch) {
  const ScratchFolder folder;
  folder.write("cat/1.pgm", "P2 1 1 255 10\n");
  folder.write("cat/._1.pgm", "no picture");
  folder.write("dog/1.pgm", "P2 1 1 255 20\n");
  folder.write("dog/2.pgm", "P2 1 1 255 30\n");
  folder.link("loop", ".");
  const Source source = taking("float[2,1,1,1] x");
  EXPECT_FALSE(read_single_samples(source, {folder.path()}).samples.are_real());
  write_npy(folder.path("labels.npy"), counting_up({3}));
  const GivenSamples samples =
      read_single_samples(source, {.path = folder.path(), .pictures = {.pixel_max = 255}}).samples;
  EXPECT_TRUE(samples.are_real());
  ASSERT_EQ(samples.count, 1);
  EXPECT_EQ(samples.load(0)[0].datum.tensor().ints(), (Ints{10, 20}));
  EXPECT_EQ(samples.name(0), "'cat/1.pgm' to 'dog/1.pgm'");
}

TEST(SingleSamples, ACheckpointGetsTheirShapeWithAFreeBatch) {
  for (const Ints& shape : {Ints{5, 1, 8, 8}, Ints{5, 1, 1, 8, 8}, Ints{1, 8, 8}}) {
    const Feeds arrays = {{"data", counting_up(shape)}, {"softmax_label", counting_up({5})}};
    const auto [source, samples] = read_single_samples({"examples/digits"}, {.feeds = {arrays}});
    ASSERT_EQ(source.inputs.size(), 1);
    EXPECT_EQ(to_string(*source.inputs[0].shape), "[batch,1,8,8]");
    EXPECT_EQ(outline_of(samples), shape[0] == 5 ? "5 [1,1,8,8]@256" : "1 [1,1,8,8]@0");
  }
}

void compress_first_member(const std::string& path) {
  zip_t* archive = zip_open(path.c_str(), 0, nullptr);
  ASSERT_NE(archive, nullptr);
  ASSERT_EQ(zip_set_file_compression(archive, 0, ZIP_CM_DEFLATE, 1), 0);
  ASSERT_EQ(zip_close(archive), 0);
}

TEST(SingleSamples, RowsThatWereReadLeaveMemory) {
  constexpr int64_t kRows = 200;
  constexpr int64_t kWidth = 40'000;
  const ScratchFolder folder;
  std::vector<float> values(kRows * kWidth);
  values.back() = 7;
  const Tensor array = Tensor::of({kRows, kWidth}, std::move(values));
  write_npy(folder.path("plain.npy"), array);
  write_npz(folder.path("stored.npz"), {{"x", array}});
  write_npz(folder.path("compressed.npz"), {{"x", array}});
  compress_first_member(folder.path("compressed.npz"));

  const MemoryScope less_than_the_array(MemoryBudget(4'000'000));
  for (const std::string& name : folder.names()) {
    const int64_t before = mapped_kilobytes();
    const GivenSamples samples = read_single_samples(taking("float[N,?] x"), {folder.path(name)}).samples;
    for (int64_t row = 0; row < kRows; ++row)
      ASSERT_EQ(samples.load(row)[0].datum.tensor().as<float>().back(), row == kRows - 1 ? 7 : 0) << name;
    EXPECT_LT(mapped_kilobytes() - before, 16'000) << name;
  }
}

TEST(SingleSamples, DamageInAMappedArrayIsNoticed) {
  const ScratchFolder folder;
  write_npz(folder.path("a.npz"), arrays_shaped({{100, 1000}}));
  std::string contents = folder.read("a.npz");
  contents[contents.size() / 2] ^= 1;
  const std::string path = folder.write("a.npz", contents);
  EXPECT_TRUE(fails_with("it is damaged", [&] { read_single_samples(taking("float[N,?] x"), {path}); }));
}

}  // namespace
}  // namespace nnferry
