#include "kernels/movement/layout.h"

#include <gtest/gtest.h>

#include <numeric>
#include <vector>

namespace nnferry::kernels {
namespace {

TEST(Layout, TransposesInParts) {
  constexpr int64_t kRows = 67, kColumns = 135;
  std::vector<float> input(kRows * kColumns), output(input.size());
  std::iota(input.begin(), input.end(), 1.0F);
  transpose(input.data(), kRows, kColumns, output.data(), {0, 2}, {0, kColumns});
  transpose(input.data(), kRows, kColumns, output.data(), {2, kRows}, {0, 18});
  transpose(input.data(), kRows, kColumns, output.data(), {2, kRows}, {18, kColumns});
  for (int64_t i = 0; i < input.size(); ++i) ASSERT_EQ(output[i % kColumns * kRows + i / kColumns], input[i]);
}

TEST(Layout, CopiesRowsIntoAWiderMatrix) {
  const float input[] = {1, 2, 3, 4, 5, 6};
  std::vector<float> output(9);
  copy_rows(input, 2, output.data() + 1, 3, {1, 3});
  EXPECT_EQ(output, (std::vector<float>{0, 0, 0, 0, 3, 4, 0, 5, 6}));
}

}  // namespace
}  // namespace nnferry::kernels
