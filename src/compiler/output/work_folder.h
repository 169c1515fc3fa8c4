#pragma once

#include <filesystem>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/interrupt.h"
#include "base/process/signal_hold.h"

namespace nnferry::compiler {

// A temporary folder inside the output folder. Files leave it only once all of them are verified.
class WorkFolder {
 public:
  // Creates the output folder if it is missing, and removes it again if nothing is delivered.
  explicit WorkFolder(const std::string& output_folder);
  ~WorkFolder();
  WorkFolder(const WorkFolder&) = delete;
  WorkFolder& operator=(const WorkFolder&) = delete;

  // Absolute.
  std::string path(std::string_view name) const { return (own_ / name).string(); }
  void write(std::string_view name, std::span<const std::string_view> parts) const;
  void write(std::string_view name, std::string_view contents) const { write(name, {&contents, 1}); }

  // Moves these files or folders to the output folder, in place of any of the same names.
  void deliver(const std::vector<std::string>& names);

 private:
  SignalHold hold_;
  InterruptScope stop_on_signal_{SignalHold::is_signal_waiting};
  std::filesystem::path output_;
  std::filesystem::path own_;
  bool has_created_output_ = false;
};

}  // namespace nnferry::compiler
