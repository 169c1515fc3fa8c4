#include "base/process/signal_hold.h"

#include <unistd.h>

#include <atomic>
#include <csignal>
#include <mutex>

namespace nnferry {
namespace {

using Handler = void (*)(int);

std::mutex holds_mutex;
int holds = 0;
std::atomic<pid_t> holding_process = 0;
std::atomic<int> waiting_signal = 0;

void end_by(int number) {
  std::signal(number, SIG_DFL);
  kill(getpid(), number);
}

void keep_waiting(int number) {
  waiting_signal = number;
  // Deliver it now if the last hold was just released, or in a child of fork(), which has no holds.
  if (holding_process != getpid()) end_by(number);
}

void replace_handlers(Handler from, Handler to) {
  for (const int number : {SIGINT, SIGTERM, SIGHUP, SIGQUIT, SIGXFSZ}) {
    struct sigaction action {};
    if (sigaction(number, nullptr, &action) != 0 || action.sa_handler != from) continue;
    action = {};
    action.sa_handler = to;
    sigaction(number, &action, nullptr);
  }
}

}  // namespace

SignalHold::SignalHold() {
  const std::lock_guard lock(holds_mutex);
  if (holds++ > 0) return;
  holding_process = getpid();
  replace_handlers(SIG_DFL, keep_waiting);
}

SignalHold::~SignalHold() {
  const std::lock_guard lock(holds_mutex);
  if (--holds > 0) return;
  holding_process = 0;
  replace_handlers(keep_waiting, SIG_DFL);
  if (const int number = waiting_signal.exchange(0)) end_by(number);
}

bool SignalHold::is_signal_waiting() { return waiting_signal != 0; }

}  // namespace nnferry
