#pragma once

// Long work can be stopped from outside. It polls between its steps, and unwinds as it does on any failure.

#include <functional>

namespace nnferry {

// No std::exception, so that no code that falls back after a failure swallows it.
struct Interrupted {};

// While it lives, polls on its thread ask `should_stop`, and the scopes around it. After one yes, all throw.
class InterruptScope {
 public:
  // Polls may be nanoseconds apart, and a lock may be held.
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
