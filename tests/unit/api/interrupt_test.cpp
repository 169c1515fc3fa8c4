#include "base/interrupt.h"

#include <gtest/gtest.h>

#include <cstdint>
#include <filesystem>
#include <functional>
#include <iterator>
#include <string>

#include "api/convert.h"
#include "api/simplify.h"
#include "base/atomic_file.h"

namespace nnferry {
namespace {

namespace fs = std::filesystem;

class Interrupt : public testing::Test {
 protected:
  void SetUp() override {
    fs::remove_all(folder_);
    fs::create_directories(folder_);
    write_file(source().path, R"(<ir_version: 8, opset_import: ["" : 13]>
        g (float[2,2] x) => (float[2,2] y) <float[2,2] w = {1, 2, 3, 4}> {
          t = Transpose(w)  p = MatMul(x, t)  y = Softmax(p) })");
  }
  void TearDown() override { fs::remove_all(folder_); }

  std::string path(const char* name) const { return folder_ / name; }
  Source source() const { return {.path = path("model.onnxtxt")}; }

  // Stops the work at its first poll, then at its second, and so on until it has no more.
  void expect_every_poll_to_leave_no_file(const std::function<void()>& work) const {
    for (int64_t last = 1;; ++last) {
      int64_t polls = 0;
      try {
        const InterruptScope scope([&] { return ++polls == last; });
        work();
      } catch (const Interrupted&) {
        ASSERT_EQ(std::distance(fs::directory_iterator(folder_), {}), 1) << "poll " << last;
        continue;
      }
      EXPECT_EQ(polls, last - 1) << "an interruption was swallowed";
      EXPECT_GT(polls, 10);
      return;
    }
  }

 private:
  fs::path folder_ =
      fs::path(testing::TempDir()) /
      (std::string("nnferry-") + testing::UnitTest::GetInstance()->current_test_info()->name());
};

TEST_F(Interrupt, StopsAnOpsetMove) {
  expect_every_poll_to_leave_no_file(
      [&] { convert(source(), {.output_path = path("out.onnx"), .opset = 9}); });
}

TEST_F(Interrupt, StopsAnExportToMxnet) {
  expect_every_poll_to_leave_no_file([&] { convert(source(), {.output_path = path("out-symbol.json")}); });
}

TEST_F(Interrupt, StopsSimplifying) {
  expect_every_poll_to_leave_no_file([&] { simplify_file(source(), {.output_path = path("out.onnx")}); });
}

TEST_F(Interrupt, ComesFromAnOuterScopeTooAndEndsWithIt) {
  {
    const InterruptScope outer([] { return true; });
    const InterruptScope inner([] { return false; });
    EXPECT_THROW(poll_interrupt(), Interrupted);
  }
  EXPECT_NO_THROW(poll_interrupt());
}

}  // namespace
}  // namespace nnferry
