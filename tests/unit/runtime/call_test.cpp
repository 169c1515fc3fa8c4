#include "runtime/call.h"

#include <gtest/gtest.h>

#include <atomic>
#include <thread>

#include "runtime/lazy.h"

namespace nnferry::runtime {
namespace {

TEST(Call, TasksThatRunTogetherHaveTheirOwnScratch) {
  constexpr int kThreads = 3;
  ThreadPool pool(kThreads);
  int64_t scratch[kThreads] = {};
  const Memory memory{.task_scratch = reinterpret_cast<std::byte*>(scratch),
                      .task_scratch_size = sizeof(int64_t)};
  const Step step{};
  const Call call(step, memory, pool);
  std::atomic<int> started = 0;
  pool.parallel_for(kThreads, [&](int64_t /*task*/) {
    ++started;
    while (started < kThreads) std::this_thread::yield();
    ++*call.task_scratch<int64_t>();
  });
  for (const int64_t uses : scratch) EXPECT_EQ(uses, 1);
}

TEST(Call, LazyWeightsAreMadeOnceWhenFirstRead) {
  int made = 0;
  const LazyConstant lazy[] = {{lazily([&] {
    ++made;
    auto weights = std::make_shared<kernels::FloatBuffer>(2);
    weights->data()[1] = 7;
    return weights;
  })}};
  ThreadPool pool(3);
  const Memory memory{.lazy = lazy};
  const Step step{.reads = {Slot{Slot::Space::kLazy}.advanced(1)}};
  const Call call(step, memory, pool);
  EXPECT_EQ(made, 0);
  pool.parallel_for(8, [&](int64_t /*task*/) { EXPECT_EQ(*call.read(0), 7); });
  EXPECT_EQ(made, 1);
}

}  // namespace
}  // namespace nnferry::runtime
