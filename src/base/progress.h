#pragma once

// Progress reports for long work. Nothing here prints.

#include <cstdint>
#include <functional>
#include <string_view>

namespace nnferry {

// While it lives, it receives the progress of the tasks on its thread: one call for each new percentage, and
// one with an empty name when a task ends.
class ProgressListener {
 public:
  using Callback = std::function<void(std::string_view task, int percent)>;  // must not throw

  explicit ProgressListener(Callback callback);
  ~ProgressListener();
  ProgressListener(const ProgressListener&) = delete;
  ProgressListener& operator=(const ProgressListener&) = delete;

 private:
  friend class Progress;

  Callback callback_;
  ProgressListener* outer_;
};

// A task of `total` steps. One that runs inside another is silent.
class Progress {
 public:
  Progress(std::string_view task, int64_t total);
  ~Progress();
  Progress(const Progress&) = delete;
  Progress& operator=(const Progress&) = delete;

  void advance(int64_t steps = 1);

 private:
  ProgressListener* listener_;
  std::string_view task_;
  int64_t total_;
  int64_t done_ = 0;
  int percent_ = -1;
};

}  // namespace nnferry
