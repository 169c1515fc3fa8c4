#pragma once

#include <chrono>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/bytes.h"
#include "base/error.h"
#include "base/process/child_process.h"

namespace nnferry {

// A script that runs in another Python, from version 3.6 on, and whose functions are called from here. Each
// takes bytes and returns a list of bytes. The script may print, and imports nothing from the current folder.
//
// Failures are errors of the kind kUnsupported that say only what happened, such as "ValueError: too large"
// or "it crashed (Aborted)". The caller adds who failed at what, and the remedy.
class PythonChild {
 public:
  // Runs the script's top level, and so fails if that cannot import what it needs.
  PythonChild(const std::string& python, std::string_view script);

  // After an exception in the function, calls can go on. After a crash or a timeout, all fail alike.
  std::vector<Bytes> call(std::string_view function, std::vector<std::string_view> arguments,
                          std::chrono::seconds time_limit);

  bool has_ended() const { return fatal_error_.has_value(); }

 private:
  void await_greeting();
  void send(const std::vector<std::string_view>& parts);
  std::vector<Bytes> receive();
  std::string read_exactly(size_t count);
  std::string describe_end();
  [[noreturn]] void give_up(std::string what);

  std::unique_ptr<ChildProcess> process_;
  std::optional<Error> fatal_error_;
};

}  // namespace nnferry
