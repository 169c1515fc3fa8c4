#pragma once

namespace nnferry {

// While any SignalHold lives, fatal signals (SIGINT, SIGTERM, SIGHUP, SIGQUIT, SIGXFSZ) are deferred. They
// are delivered when the last one is destroyed. Signals that the program handles or ignores are left alone. A
// signal mask would not work, since it covers one thread and the signal may go to any.
class SignalHold {
 public:
  SignalHold();
  ~SignalHold();
  SignalHold(const SignalHold&) = delete;
  SignalHold& operator=(const SignalHold&) = delete;

  static bool is_signal_waiting();
};

}  // namespace nnferry
