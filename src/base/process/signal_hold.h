#pragma once

namespace nnferry {

// While one lives, a signal that would end the process (SIGINT, SIGTERM, SIGHUP, SIGQUIT, SIGXFSZ) waits, and
// ends it when the last one goes. Signals that the program handles or ignores are left alone. A signal mask
// would not do: it covers one thread, and the signal may go to any.
class SignalHold {
 public:
  SignalHold();
  ~SignalHold();
  SignalHold(const SignalHold&) = delete;
  SignalHold& operator=(const SignalHold&) = delete;

  static bool is_signal_waiting();
};

}  // namespace nnferry
