#include "base/interrupt.h"

#include <utility>

namespace nnferry {
namespace {

thread_local InterruptScope* innermost = nullptr;

}  // namespace

InterruptScope::InterruptScope(std::function<bool()> should_stop)
    : should_stop_(std::move(should_stop)), outer_(std::exchange(innermost, this)) {}

InterruptScope::~InterruptScope() { innermost = outer_; }

void poll_interrupt() {
  for (InterruptScope* scope = innermost; scope != nullptr; scope = scope->outer_) {
    scope->stopped_ = scope->stopped_ || scope->should_stop_();
    if (scope->stopped_) throw Interrupted{};
  }
}

}  // namespace nnferry
