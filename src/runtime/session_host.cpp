#include <algorithm>
#include <exception>
#include <mutex>

#include "base/error.h"
#include "base/files/mapped_file.h"
#include "base/interrupt.h"
#include "base/random_seed.h"
#include "runtime/call.h"
#include "runtime/cpu_count.h"
#include "runtime/lazy.h"

namespace nnferry::runtime {

const void* host::lazy_address(const Memory& memory, int64_t index) { return memory.lazy[index].address(); }

bool host::note_lazy_use(const Memory& memory, int64_t index) {
  return memory.lazy[index].weights->note_use();
}

void host::release_weights(const char* first, int64_t bytes) {
  release_pages({first, static_cast<size_t>(bytes)});
}

uint64_t host::random_seed() { return next_random_seed(); }

void host::poll_interrupt() { nnferry::poll_interrupt(); }

void host::fail(const Memory& /*memory*/, const char* format, const Numbers& numbers) {
  throw_formatted(ErrorKind::kBadInput, format,
                  fmt::make_format_args(numbers[0], numbers[1], numbers[2], numbers[3]));
}

ThreadPool::ThreadPool(int threads)
    : threads_(threads == 0 ? std::min(usable_cpus(), kMaxThreads) : threads) {
  require(threads >= 0 && threads <= kMaxThreads,
          "cannot use {} threads; give 1 to {}, or 0 for as many as the process may use", threads,
          kMaxThreads);
}

void ThreadPool::run(const Job& job) {
  const auto run_task = [&](int64_t index) {
    poll_interrupt();
    job.call(job.task, index);
  };
  std::mutex mutex;
  std::exception_ptr failure;
  const auto catching = [&](int64_t index) {
    try {
      run_task(index);
    } catch (...) {
      const std::lock_guard lock(mutex);
      failure = std::current_exception();
    }
  };
  if (!try_share(Job::of(job.count, catching))) {
    for (int64_t index = 0; index < job.count; ++index) run_task(index);
  }
  if (failure) std::rethrow_exception(failure);
}

}  // namespace nnferry::runtime
