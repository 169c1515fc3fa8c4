#include "runtime/thread_pool.h"

#include <hwy/cache_control.h>
#include <pthread.h>

#include <algorithm>
#include <chrono>
#include <condition_variable>
#include <exception>
#include <memory>
#include <mutex>
#include <system_error>
#include <thread>
#include <utility>
#include <vector>

#include "base/error.h"
#include "base/interrupt.h"
#include "kernels/simd/range.h"
#include "runtime/cpu_count.h"

namespace nnferry::runtime {
namespace {

// Longer than most serial steps of a run, and short enough that an idle pool costs nothing.
constexpr std::chrono::microseconds kSpinTime{500};
// After this long, a spinning thread yields, since the thread that it waits for may be queued on the same
// CPU.
constexpr std::chrono::microseconds kYieldAfter{20};

thread_local int index_of_this_thread = 0;

// Changes in the child of each fork().
std::atomic<int> process_generation = 0;
[[maybe_unused]] const int kForkHandler = pthread_atfork(nullptr, nullptr, [] { ++process_generation; });

template <class Condition>
bool spin_until(const Condition& condition) {
  const auto start = std::chrono::steady_clock::now();
  while (!condition()) {
    const auto waited = std::chrono::steady_clock::now() - start;
    if (waited > kSpinTime) return false;
    if (waited > kYieldAfter) std::this_thread::yield();
    hwy::Pause();
  }
  return true;
}

}  // namespace

// The worker threads of one process.
class ThreadPool::WorkerGroup {
 public:
  explicit WorkerGroup(int workers) : shares_(workers + 1) {
    try {
      for (int index = 1; index <= workers; ++index) workers_.emplace_back([this, index] { serve(index); });
    } catch (const std::system_error&) {
      // The system allows no more threads. Those that started, and the caller, do the work.
    }
  }

  ~WorkerGroup() {
    stopping_ = true;
    notify(work_arrived_);
    for (std::thread& worker : workers_) worker.join();
  }

  // Threads do not follow a fork(), and may have left locks held. So the child abandons these workers and
  // starts new ones.
  bool lost_in_fork() const { return generation_ != process_generation; }

  // False if another job is under way.
  bool try_run(const Job& job) {
    if (busy_.exchange(true)) return false;
    job_ = job;
    unfinished_ = job.count;
    for (Share& share : shares_) share.claimed = 0;
    unclaimed_ = job.count;
    notify(work_arrived_);
    work(0);
    wait(work_done_, [this] { return unfinished_ == 0; });
    const std::exception_ptr failure = std::exchange(failure_, nullptr);
    busy_ = false;
    if (failure) std::rethrow_exception(failure);
    return true;
  }

 private:
  struct alignas(64) Share {
    std::atomic<int64_t> claimed = 0;
  };

  void serve(int index) {
    index_of_this_thread = index;
    while (!stopping_) {
      work(index);
      wait(work_arrived_, [this] { return unclaimed_ > 0 || stopping_; });
    }
  }

  // `job_` is read only after claiming a task, which keeps the job from ending. So the caller never has to
  // wait for a worker that woke too late to help.
  void work(int thread) {
    for (int64_t left = unclaimed_; left > 0; left = unclaimed_) {
      if (!unclaimed_.compare_exchange_weak(left, left - 1)) continue;
      try {
        const int64_t task = take_task(thread);
        poll_interrupt();
        job_.call(job_.task, task);
      } catch (...) {
        const std::lock_guard lock(mutex_);
        failure_ = std::current_exception();
      }
      if (--unfinished_ == 0) notify(work_done_);
    }
  }

  // Each thread starts on its own share of the tasks, so that it mostly finds in its cache what it wrote in
  // the job before. A claim on the job guarantees that some share has a task left.
  int64_t take_task(int thread) {
    const int64_t threads = std::ssize(shares_);
    for (int64_t owner = thread;; owner = (owner + 1) % threads) {
      const kernels::Range tasks = kernels::Range{0, job_.count}.part(owner, threads);
      const int64_t task = tasks.begin + shares_[owner].claimed++;
      if (task < tasks.end) return task;
    }
  }

  template <class Condition>
  void wait(std::condition_variable& event, const Condition& condition) {
    if (spin_until(condition)) return;
    std::unique_lock lock(mutex_);
    ++sleepers_;
    event.wait(lock, condition);
    --sleepers_;
  }

  void notify(std::condition_variable& event) {
    if (sleepers_ == 0) return;
    const std::lock_guard lock(mutex_);
    event.notify_all();
  }

  const int generation_ = process_generation;
  Job job_{};
  std::vector<Share> shares_;
  std::exception_ptr failure_;
  std::atomic<int64_t> unclaimed_ = 0;
  std::atomic<int64_t> unfinished_ = 0;
  std::atomic<int> sleepers_ = 0;
  std::atomic<bool> busy_ = false;
  std::atomic<bool> stopping_ = false;
  std::mutex mutex_;
  std::condition_variable work_arrived_;
  std::condition_variable work_done_;
  std::vector<std::thread> workers_;
};

ThreadPool::ThreadPool(int threads)
    : threads_(threads == 0 ? std::min(usable_cpus(), kMaxThreads) : threads) {
  require(threads >= 0 && threads <= kMaxThreads,
          "cannot use {} threads; give 1 to {}, or 0 for as many as the process may use", threads,
          kMaxThreads);
}

ThreadPool::~ThreadPool() {
  const WorkerGroup* worker_group = worker_group_;
  if (worker_group && !worker_group->lost_in_fork()) delete worker_group;
}

int ThreadPool::thread_index() { return index_of_this_thread; }

ThreadPool::WorkerGroup& ThreadPool::worker_group() {
  WorkerGroup* current = worker_group_;
  if (current && !current->lost_in_fork()) return *current;
  auto fresh = std::make_unique<WorkerGroup>(threads_ - 1);
  const bool first = worker_group_.compare_exchange_strong(current, fresh.get());
  return first ? *fresh.release() : *current;
}

void ThreadPool::run(const Job& job) {
  if (threads_ > 1 && job.count > 1 && worker_group().try_run(job)) return;
  for (int64_t index = 0; index < job.count; ++index) {
    poll_interrupt();
    job.call(job.task, index);
  }
}

}  // namespace nnferry::runtime
