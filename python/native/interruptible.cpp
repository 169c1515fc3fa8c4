#include "interruptible.h"

#include <unistd.h>

#include <ctime>

namespace nb = nanobind;

namespace nnferry::python {
namespace {

// A look may wait 5 ms for the GIL.
constexpr std::chrono::milliseconds kBetweenLooks{100};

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
  if (now < next_look_) return false;
  const bool has_just_begun = next_look_.count() == 0;
  next_look_ = now + kBetweenLooks;
  // Python handles signals on its main thread only.
  if (has_just_begun || gettid() != getpid()) return false;

  const nb::gil_scoped_acquire locked;
  if (PyErr_CheckSignals() == 0) return false;
  raised_ = std::make_exception_ptr(nb::python_error());
  return true;
}

}  // namespace nnferry::python
