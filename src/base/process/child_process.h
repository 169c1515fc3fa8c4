#pragma once

#include <sys/types.h>

#include <chrono>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace nnferry {

// Another program, started without a shell and connected through its standard streams. The destructor kills
// it and its own children. While a call waits for it, Ctrl-C kills it too, and interrupts are polled.
class ChildProcess {
 public:
  struct TimedOut {};

  // `words[0]` is looked up in PATH unless it has a slash. `settings` ("NAME=VALUE") add to the environment.
  // Throws std::system_error if the program cannot be started.
  explicit ChildProcess(std::vector<std::string> words, std::vector<std::string> settings = {});
  ~ChildProcess();
  ChildProcess(const ChildProcess&) = delete;
  ChildProcess& operator=(const ChildProcess&) = delete;

  // Once that much time has passed, a call that has to wait ends the child and throws TimedOut.
  void set_time_limit(std::chrono::milliseconds limit);

  // Bytes are dropped if the child has closed its input.
  void write(std::string_view bytes);
  void close_input();
  // Fewer than `count` bytes only where the child's output ends.
  std::string read(size_t count = std::string::npos);

  // Waits for the child's end. Nothing if it succeeded, else "exit status 1" or "Segmentation fault".
  std::optional<std::string> wait();
  // The last 64 KiB that it wrote to its standard error.
  const std::string& messages() const { return messages_; }

 private:
  class Descriptor {
   public:
    Descriptor() = default;
    ~Descriptor() { reset(); }
    Descriptor(const Descriptor&) = delete;
    Descriptor& operator=(const Descriptor&) = delete;

    void reset(int number = -1);
    int get() const { return number_; }

   private:
    int number_ = -1;
  };

  static void connect(Descriptor& ours, Descriptor& theirs);
  void pause(short events);
  void collect_messages();
  void end();

  Descriptor channel_;  // the child's standard input and output
  Descriptor errors_;
  pid_t process_ = 0;  // 0 once it has been waited for
  int status_ = 0;
  std::chrono::steady_clock::time_point deadline_ = std::chrono::steady_clock::time_point::max();
  std::string messages_;
};

}  // namespace nnferry
