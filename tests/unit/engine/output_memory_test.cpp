#include "engine/exec/output_memory.h"

#include <gtest/gtest.h>

#include <cstring>

namespace nnferry::engine {
namespace {

constexpr int64_t kBytes = 3 << 20;

TEST(OutputMemory, ABufferServesAgainOnlyOnceItIsLetGo) {
  OutputMemory memory;
  std::shared_ptr<void> first = memory.take(kBytes);
  std::memset(first.get(), 7, kBytes);
  const std::shared_ptr<void> second = memory.take(kBytes);
  const void* address = first.get();
  EXPECT_NE(second.get(), address);
  first.reset();
  const std::shared_ptr<void> third = memory.take(kBytes);
  ASSERT_EQ(third.get(), address);
  EXPECT_EQ(*static_cast<const char*>(third.get()), 7);
}

TEST(OutputMemory, BuffersAreAlignedAndOutliveIt) {
  for (const int64_t bytes : {int64_t{3}, kBytes + 1}) {
    const std::shared_ptr<void> buffer = OutputMemory().take(bytes);
    std::memset(buffer.get(), 1, bytes);
    EXPECT_EQ(reinterpret_cast<uintptr_t>(buffer.get()) % 64, 0);
  }
}

}  // namespace
}  // namespace nnferry::engine
