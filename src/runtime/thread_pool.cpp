// Compiled models link this too, so it uses POSIX threads and malloc, and nothing of the C++ library.

#include "runtime/thread_pool.h"

#include <hwy/cache_control.h>
#include <pthread.h>
#include <sched.h>

#include <cstdlib>
#include <ctime>
#include <new>
#include <span>

#include "kernels/simd/range.h"

namespace nnferry::runtime {
namespace {

// Longer than most serial steps of a run, and short enough that an idle pool costs nothing.
constexpr int64_t kSpinNanoseconds = 500'000;
// After this long, a spinning thread yields, since the thread that it waits for may be queued on the same
// CPU.
constexpr int64_t kNanosecondsBeforeYielding = 20'000;
constexpr size_t kMemberAlignment = 64;

// Changes in the child of each fork().
std::atomic<int> process_generation = 0;
pthread_once_t fork_handler_is_set = PTHREAD_ONCE_INIT;

void set_fork_handler() {
  pthread_atfork(nullptr, nullptr, [] { ++process_generation; });
}

int64_t nanoseconds_now() {
  timespec now = {};
  clock_gettime(CLOCK_MONOTONIC, &now);
  return now.tv_sec * 1'000'000'000 + now.tv_nsec;
}

template <class Condition>
bool spin_until(const Condition& condition) {
  const int64_t start = nanoseconds_now();
  while (!condition()) {
    const int64_t waited = nanoseconds_now() - start;
    if (waited > kSpinNanoseconds) return false;
    if (waited > kNanosecondsBeforeYielding) sched_yield();
    hwy::Pause();
  }
  return true;
}

}  // namespace

// The worker threads of one process.
class alignas(kMemberAlignment) ThreadPool::WorkerGroup {
 public:
  // Null without memory. `threads` counts the caller.
  static WorkerGroup* create(int threads) {
    pthread_once(&fork_handler_is_set, set_fork_handler);
    void* memory = std::aligned_alloc(kMemberAlignment, sizeof(WorkerGroup) + threads * sizeof(Member));
    return memory != nullptr ? new (memory) WorkerGroup(threads) : nullptr;
  }

  void destroy() {
    stopping_ = true;
    notify(work_arrived_);
    for (int index = 1; index < started_; ++index) pthread_join(members_[index].thread, nullptr);
    pthread_cond_destroy(&work_arrived_);
    pthread_cond_destroy(&work_done_);
    pthread_mutex_destroy(&mutex_);
    std::free(this);
  }

  // Threads do not follow a fork(), and may have left locks held. So the child abandons these workers and
  // starts new ones.
  bool lost_in_fork() const { return generation_ != process_generation; }

  // A thread-local variable would make a library allocate when a thread first runs it.
  int index_of(pthread_t thread) const {
    for (int index = 1; index < started_; ++index) {
      if (pthread_equal(members_[index].thread, thread) != 0) return index;
    }
    return 0;
  }

  // False if another job is under way.
  bool try_run(const Job& job) {
    if (busy_.exchange(true)) return false;
    job_ = job;
    unfinished_ = job.count;
    for (Member& member : members_) member.claimed = 0;
    unclaimed_ = job.count;
    notify(work_arrived_);
    work(0);
    wait(work_done_, [this] { return unfinished_ == 0; });
    busy_ = false;
    return true;
  }

 private:
  // The first is the caller. The counter has a cache line to itself, since all threads read the rest.
  struct alignas(kMemberAlignment) Member {
    WorkerGroup* group;
    pthread_t thread = {};
    alignas(kMemberAlignment) std::atomic<int64_t> claimed = 0;  // of its share of the tasks
  };

  // If the system allows no more threads, those that started do the work.
  explicit WorkerGroup(int threads) : members_(reinterpret_cast<Member*>(this + 1), threads) {
    for (Member& member : members_) new (&member) Member{this};
    while (started_ < threads &&
           pthread_create(&members_[started_].thread, nullptr, serve, &members_[started_]) == 0)
      ++started_;
  }

  static void* serve(void* argument) {
    const auto* member = static_cast<const Member*>(argument);
    WorkerGroup& group = *member->group;
    while (!group.stopping_) {
      group.work(member - group.members_.data());
      group.wait(group.work_arrived_, [&] { return group.unclaimed_ > 0 || group.stopping_; });
    }
    return nullptr;
  }

  // `job_` is read only after claiming a task, which keeps the job from ending. So the caller never has to
  // wait for a worker that woke too late to help.
  void work(int64_t thread) {
    for (int64_t left = unclaimed_; left > 0; left = unclaimed_) {
      if (!unclaimed_.compare_exchange_weak(left, left - 1)) continue;
      job_.call(job_.task, take_task(thread));
      if (--unfinished_ == 0) notify(work_done_);
    }
  }

  // Each thread starts on its own share of the tasks, so that it mostly finds in its cache what it wrote in
  // the job before. A claim on the job guarantees that some share has a task left.
  int64_t take_task(int64_t thread) {
    const int64_t threads = std::ssize(members_);
    for (int64_t owner = thread;; owner = (owner + 1) % threads) {
      const kernels::Range tasks = kernels::Range{0, job_.count}.part(owner, threads);
      const int64_t task = tasks.begin + members_[owner].claimed++;
      if (task < tasks.end) return task;
    }
  }

  template <class Condition>
  void wait(pthread_cond_t& event, const Condition& condition) {
    if (spin_until(condition)) return;
    pthread_mutex_lock(&mutex_);
    ++sleepers_;
    while (!condition()) pthread_cond_wait(&event, &mutex_);
    --sleepers_;
    pthread_mutex_unlock(&mutex_);
  }

  void notify(pthread_cond_t& event) {
    if (sleepers_ == 0) return;
    pthread_mutex_lock(&mutex_);
    pthread_cond_broadcast(&event);
    pthread_mutex_unlock(&mutex_);
  }

  const int generation_ = process_generation;
  const std::span<Member> members_;  // they follow this object in its memory
  int started_ = 1;
  alignas(kMemberAlignment) Job job_{};
  std::atomic<int64_t> unclaimed_ = 0;
  std::atomic<int64_t> unfinished_ = 0;
  std::atomic<int> sleepers_ = 0;
  std::atomic<bool> busy_ = false;
  std::atomic<bool> stopping_ = false;
  pthread_mutex_t mutex_ = PTHREAD_MUTEX_INITIALIZER;
  pthread_cond_t work_arrived_ = PTHREAD_COND_INITIALIZER;
  pthread_cond_t work_done_ = PTHREAD_COND_INITIALIZER;
};

ThreadPool::~ThreadPool() {
  WorkerGroup* group = worker_group_;
  if (group && !group->lost_in_fork()) group->destroy();
}

int ThreadPool::thread_index() const {
  const WorkerGroup* group = worker_group_;
  return group && !group->lost_in_fork() ? group->index_of(pthread_self()) : 0;
}

void ThreadPool::start() {
  WorkerGroup* current = worker_group_;
  if (threads_ == 1 || (current && !current->lost_in_fork())) return;
  WorkerGroup* fresh = WorkerGroup::create(threads_);
  if (!worker_group_.compare_exchange_strong(current, fresh) && fresh) fresh->destroy();
}

bool ThreadPool::try_share(const Job& job) {
  if (threads_ == 1 || job.count <= 1) return false;
  start();
  WorkerGroup* group = worker_group_;
  return group && group->try_run(job);
}

}  // namespace nnferry::runtime
