#include "verify/runtimes/real_runtime.h"

#include <gtest/gtest.h>

#include <cmath>
#include <filesystem>

#include "support/scratch_folder.h"
#include "support/text_model.h"

namespace nnferry {
namespace {

// It fails in the way that the graph's name asks for.
constexpr std::string_view kMockTract = R"(
import os, time
def version(): return "0.1.2"
class onnx:
    def load(self, path):
        model = open(path, "rb").read()
        if b"hangs" in model: time.sleep(1000)
        if b"crashes" in model:
            os.write(2, b"Check failed\n")
            os.abort()
        raise ValueError("no kernel in " + path)
)";

std::string python_with_mock_tract(const ScratchFolder& folder) {
  folder.write("tract.py", kMockTract);
  folder.write("numpy.py", "");
  const std::string python =
      folder.write("python", fmt::format("#!/bin/sh\nPYTHONPATH='{}' exec python3 \"$@\"\n", folder.path()));
  std::filesystem::permissions(python, std::filesystem::perms::owner_all);
  return python;
}

TEST(RealRuntime, TellsFailuresApartAndGoesOnAfterEach) {
  using enum RuntimeRun::Ending;
  const ScratchFolder folder;
  RealRuntime runtime("tract", python_with_mock_tract(folder));
  EXPECT_EQ(runtime.title(), "tract 0.1.2");
  const auto run = [&](const std::string& name, int seconds) {
    const Model model = model_from(name + " () => (float y) { y = Constant<value_float = 1.0>() }");
    const RuntimeRun found = runtime.run(model, {}, std::chrono::seconds(seconds));
    return std::pair(found.ending, found.message);
  };
  EXPECT_EQ(run("crashes", 100), std::pair(kCrashed, std::string("SIGABRT, after printing: Check failed")));
  EXPECT_EQ(run("hangs", 0).first, kTimedOut);
  EXPECT_EQ(run("refuses", 100), std::pair(kRefused, std::string("no kernel in model.onnx")));
}

TEST(RealRuntime, OutputsMayLoseUnitAxesAndTypesButNoValue) {
  const auto agrees = [](const Tensor& expected, const Tensor& actual) {
    return runtime_mismatch(expected, actual, 0.01).empty();
  };
  const Tensor floats = Tensor::of<float>({1, 2, 3}, {0, 1, 2, 3, 4, 100});
  EXPECT_TRUE(agrees(floats, Tensor::of<float>({2, 3, 1}, {0.9, 1, 2, 3, 4, 100})));
  EXPECT_FALSE(agrees(floats, Tensor::of<float>({2, 3}, {1.1, 1, 2, 3, 4, 100})));
  EXPECT_FALSE(agrees(floats, Tensor::of<float>({2, 3}, {NAN, 1, 2, 3, 4, 100})));
  EXPECT_FALSE(agrees(floats, floats.reshaped({3, 2})));

  const Tensor labels = Tensor::vector<int64_t>({1000, 7});
  EXPECT_TRUE(agrees(labels, Tensor::vector<float>({1000, 7})));
  EXPECT_TRUE(agrees(labels, Tensor::vector<int32_t>({1000, 7})));
  EXPECT_FALSE(agrees(labels, Tensor::vector<float>({1001, 7})));
}

}  // namespace
}  // namespace nnferry
