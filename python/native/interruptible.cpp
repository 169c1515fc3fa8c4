#include "interruptible.h"

#include <unistd.h>

#include <ctime>

namespace nb = nanobind;

namespace nnferry::python {
namespace {

// Checking for signals may wait 5 ms for the GIL, so it is done rarely.
constexpr std::chrono::milliseconds kCheckInterval{100};

// Several times quicker to read than std::chrono::steady_clock.
std::chrono::nanoseconds coarse_time() {
  timespec time{};
  clock_gettime(CLOCK_MONOTONIC_COARSE, &time);
  return std::chrono::seconds(time.tv_sec) + std::chrono::nanoseconds(time.tv_nsec);
}

}  // namespace

void SignalWatch::rethrow_raised() const {
  if (raised_) std::rethrow_exception(raised_);
}

bool SignalWatch::has_handler_raised() {
  const std::chrono::nanoseconds now = coarse_time();
  if (now < next_check_) return false;
  const bool has_just_begun = next_check_.count() == 0;
  next_check_ = now + kCheckInterval;
  // Python handles signals on its main thread only.
  if (has_just_begun || gettid() != getpid()) return false;

  const nb::gil_scoped_acquire locked;
  if (PyErr_CheckSignals() == 0) return false;
  raised_ = std::make_exception_ptr(nb::python_error());
  return true;
}

}  // namespace nnferry::python
