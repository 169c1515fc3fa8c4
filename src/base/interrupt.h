#pragma once

// Long work can be stopped from outside. It polls between its steps, and unwinds as it does on any failure.

#include <functional>

namespace nnferry {

// Not derived from std::exception, so that code that falls back after a failure does not swallow it.
struct Interrupted {};

// While it lives, `poll_interrupt` on its thread calls `should_stop`, and that of each enclosing scope. Once
// one has returned true, every later poll throws.
class InterruptScope {
 public:
  // `should_stop` must be cheap, since polls may be nanoseconds apart. The polling code may hold a lock.
  explicit InterruptScope(std::function<bool()> should_stop);
  ~InterruptScope();
  InterruptScope(const InterruptScope&) = delete;
  InterruptScope& operator=(const InterruptScope&) = delete;

 private:
  friend void poll_interrupt();

  std::function<bool()> should_stop_;
  bool stopped_ = false;
  InterruptScope* outer_;
};

// Throws Interrupted if this thread's work is to stop.
void poll_interrupt();

}  // namespace nnferry
