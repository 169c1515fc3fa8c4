#include "base/interrupt.h"

#include <gtest/gtest.h>

#include <cstdint>
#include <functional>
#include <string>

#include "api/commands/rewrite.h"
#include "support/scratch_folder.h"

namespace nnferry {
namespace {

class Interrupt : public testing::Test {
 protected:
  std::string path(const char* name) const { return folder_.path(name); }
  Source source() const { return {.path = model_path_}; }

  // Stops the work at its first poll, then at its second, and so on until it has no more.
  void expect_every_poll_to_leave_no_file(const std::function<void()>& work) const {
    for (int64_t last = 1;; ++last) {
      int64_t polls = 0;
      try {
        const InterruptScope scope([&] { return ++polls == last; });
        work();
      } catch (const Interrupted&) {
        ASSERT_EQ(folder_.names().size(), 1) << "poll " << last;
        continue;
      }
      EXPECT_EQ(polls, last - 1) << "an interruption was swallowed";
      EXPECT_GT(polls, 10);
      return;
    }
  }

 private:
  ScratchFolder folder_;
  std::string model_path_ = folder_.write("model.onnxtxt", R"(<ir_version: 8, opset_import: ["" : 13]>
      g (float[2,2] x) => (float[2,2] y) <float[2,2] w = {1, 2, 3, 4}> {
        t = Transpose(w)  p = MatMul(x, t)  y = Softmax(p) })");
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
