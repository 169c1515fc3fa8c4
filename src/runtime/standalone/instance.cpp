#include "runtime/standalone/instance.h"

#include <sched.h>
#include <sys/random.h>
#include <algorithm>
#include <cerrno>
#include <cinttypes>
#include <cstdio>

namespace nnferry::runtime {
namespace {

int cpus_of_process() {
  cpu_set_t mask;
  return sched_getaffinity(0, sizeof mask, &mask) == 0 ? CPU_COUNT(&mask) : 1;
}

}  // namespace

// All weights are packed before the first run.
const void* host::lazy_address(const Memory& /*memory*/, int64_t /*index*/) { return nullptr; }
bool host::note_lazy_use(const Memory& /*memory*/, int64_t /*index*/) { return false; }
void host::release_weights(const char* /*first*/, int64_t /*bytes*/) {}

uint64_t host::random_seed() {
  uint32_t seed = 0;
  while (getrandom(&seed, sizeof seed, 0) < 0 && errno == EINTR) {
  }
  return seed;
}

void host::poll_interrupt() {}

void host::fail(const Memory& memory, const char* format, const Numbers& numbers) {
  constexpr size_t kRoomForANumber = 24;
  const auto& guarded = static_cast<const GuardedMemory&>(memory);
  char* next = guarded.message;
  const char* end = next + GuardedMemory::kMessageBytes - kRoomForANumber;
  for (const int64_t* number = numbers.data(); *format != 0 && next < end; ++format) {
    if (format[0] == '{' && format[1] == '}') {
      next += std::snprintf(next, kRoomForANumber, "%" PRId64, *number++);
      ++format;
    } else {
      *next++ = *format;
    }
  }
  *next = 0;
  std::longjmp(guarded.on_failure, 1);  // NOLINT(cert-err52-cpp, modernize-avoid-setjmp-longjmp)
}

ThreadPool::ThreadPool(int threads)
    : threads_(std::clamp(threads > 0 ? threads : cpus_of_process(), 1, kMaxThreads)) {}

void ThreadPool::run(const Job& job) {
  if (try_share(job)) return;
  for (int64_t index = 0; index < job.count; ++index) job.call(job.task, index);
}

bool run_steps(const Plan& plan, GuardedMemory& memory, ThreadPool& pool) {
  if (setjmp(memory.on_failure) != 0) return false;  // NOLINT(cert-err52-cpp, modernize-avoid-setjmp-longjmp)
  while (memory.next_step < std::ssize(plan.steps)) {
    const Step& step = plan.steps[memory.next_step++];
    step.kernel.run({step, memory, pool});
  }
  return true;
}

}  // namespace nnferry::runtime
