#include "runtime/thread_pool.h"

#include <gtest/gtest.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <latch>
#include <memory>
#include <thread>
#include <vector>

#include "base/error.h"
#include "support/errors.h"

namespace nnferry::runtime {
namespace {

bool does_each_task_once(ThreadPool& pool, int64_t count) {
  std::vector<std::atomic<int>> calls(count);
  pool.parallel_for(count, [&](int64_t index) { ++calls[index]; });
  return std::all_of(calls.begin(), calls.end(), [](int n) { return n == 1; });
}

// Returns only if all of the pool's threads work at the same time.
void meet_on_all_threads(ThreadPool& pool) {
  std::latch everyone(pool.threads());
  pool.parallel_for(pool.threads(), [&](int64_t) { everyone.arrive_and_wait(); });
}

TEST(ThreadPool, DoesEachTaskOnce) {
  for (const int threads : {0, 1, 2, 5}) {
    ThreadPool pool(threads);
    for (int64_t count = 0; count < 200; ++count) ASSERT_TRUE(does_each_task_once(pool, count));
  }
}

TEST(ThreadPool, WakesSleepingWorkers) {
  ThreadPool pool(3);
  meet_on_all_threads(pool);
  std::this_thread::sleep_for(std::chrono::milliseconds(20));
  meet_on_all_threads(pool);
  EXPECT_TRUE(does_each_task_once(pool, 10));
}

TEST(ThreadPool, HandsExceptionsOfWorkersToTheCaller) {
  ThreadPool pool(2);
  std::latch both(2);
  const std::thread::id caller = std::this_thread::get_id();
  EXPECT_TRUE(fails_with("from a worker", [&] {
    pool.parallel_for(2, [&](int64_t) {
      both.arrive_and_wait();
      require(std::this_thread::get_id() == caller, "from a worker");
    });
  }));
  EXPECT_TRUE(does_each_task_once(pool, 10));
}

TEST(ThreadPool, ServesNestedAndConcurrentCallers) {
  ThreadPool pool(3);
  std::atomic<int> good = 0;
  const auto call = [&] { pool.parallel_for(100, [&](int64_t) { good += does_each_task_once(pool, 7); }); };
  std::thread other(call);
  call();
  other.join();
  EXPECT_EQ(good, 200);
}

TEST(ThreadPool, SurvivesFork) {
  auto used = std::make_unique<ThreadPool>(3);
  auto unused = std::make_unique<ThreadPool>(3);
  meet_on_all_threads(*used);
  meet_on_all_threads(*unused);
  const pid_t child = fork();
  if (child == 0) {
    alarm(60);  // turns a deadlock into a failure
    meet_on_all_threads(*used);
    used.reset();
    unused.reset();
    _exit(0);
  }
  int status = -1;
  waitpid(child, &status, 0);
  EXPECT_EQ(status, 0);
}

TEST(ThreadPool, RefusesAbsurdCounts) {
  EXPECT_TRUE(fails_with("cannot use -1 threads", [] { ThreadPool pool(-1); }));
  EXPECT_TRUE(fails_with("give 1 to 1024", [] { ThreadPool pool(1'000'000); }));
}

}  // namespace
}  // namespace nnferry::runtime
