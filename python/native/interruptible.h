#pragma once

#include <nanobind/nanobind.h>

#include <chrono>
#include <exception>

#include "base/interrupt.h"

namespace nnferry::python {

// Lets Python's signal handlers run now and then, while its thread works without the GIL.
class SignalWatch {
 public:
  // Throws what a handler has raised, if one has.
  void rethrow_raised() const;

 private:
  bool has_handler_raised();

  std::chrono::nanoseconds next_check_{0};
  std::exception_ptr raised_;
  InterruptScope scope_{[this] { return has_handler_raised(); }};
};

// Returns `work()`, which runs without the GIL. Ctrl-C stops it and raises KeyboardInterrupt.
template <class Work>
auto run_interruptibly(Work&& work) {
  SignalWatch watch;
  try {
    const nanobind::gil_scoped_release unlocked;
    return work();
  } catch (...) {
    watch.rethrow_raised();
    throw;
  }
}

}  // namespace nnferry::python
