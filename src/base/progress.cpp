#include "base/progress.h"

#include <algorithm>
#include <utility>

namespace nnferry {
namespace {

thread_local ProgressListener* free_listener = nullptr;  // null while a task holds it

}  // namespace

ProgressListener::ProgressListener(Callback callback)
    : callback_(std::move(callback)), outer_(std::exchange(free_listener, this)) {}

ProgressListener::~ProgressListener() { free_listener = outer_; }

Progress::Progress(std::string_view task, int64_t total)
    : listener_(std::exchange(free_listener, nullptr)), task_(task), total_(std::max<int64_t>(total, 1)) {
  advance(0);
}

Progress::~Progress() {
  if (listener_ != nullptr) listener_->callback_({}, 100);
  free_listener = listener_;
}

void Progress::advance(int64_t steps) {
  if (listener_ == nullptr) return;
  done_ = std::min(done_ + steps, total_);
  const auto percent = static_cast<int>(done_ * 100 / total_);
  if (std::exchange(percent_, percent) != percent) listener_->callback_(task_, percent);
}

}  // namespace nnferry
