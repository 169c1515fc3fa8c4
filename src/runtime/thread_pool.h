#pragma once

#include <atomic>
#include <cstdint>

namespace nnferry::runtime {

// A fork-join pool in which the caller works too. Its threads start on first use, and again after fork().
class ThreadPool {
 public:
  static constexpr int kMaxThreads = 1024;

  // `threads` counts the caller; 0 stands for usable_cpus().
  explicit ThreadPool(int threads);
  ~ThreadPool();
  ThreadPool(const ThreadPool&) = delete;
  ThreadPool& operator=(const ThreadPool&) = delete;

  int threads() const { return threads_; }
  // Inside a task: a number below threads() that no other running task of the same call has.
  int thread_index() const;
  // Starts the threads now.
  void start();

  // Calls task(0) to task(count - 1) in any order and on any threads, and waits for them. If tasks throw, the
  // caller gets one of the exceptions. A caller that finds the pool busy does all of its tasks itself.
  template <class Task>
  void parallel_for(int64_t count, const Task& task) {
    run(Job::of(count, task));
  }

 private:
  // Unlike std::function, this never allocates.
  struct Job {
    int64_t count;
    const void* task;
    void (*call)(const void* task, int64_t index);

    template <class Task>
    static Job of(int64_t count, const Task& task) {
      return {count, &task,
              [](const void* erased, int64_t index) { (*static_cast<const Task*>(erased))(index); }};
    }
  };
  class WorkerGroup;

  void run(const Job& job);
  // False if the caller must do all tasks itself. They must not throw.
  bool try_share(const Job& job);

  int threads_;
  std::atomic<WorkerGroup*> worker_group_ = nullptr;
};

}  // namespace nnferry::runtime
