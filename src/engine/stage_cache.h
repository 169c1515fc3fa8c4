#pragma once

#include <memory>
#include <mutex>
#include <vector>

#include "engine/program.h"
#include "engine/stage.h"

namespace nnferry::engine {

// A program with the stages that were bound for its most recent shapes. Any thread may use it.
class StageCache {
 public:
  explicit StageCache(Program program) : program_(std::move(program)), stages_(program_.operations.size()) {}

  const Program& program() const { return program_; }

  // The stage that starts at operation `first`, for the values at hand.
  std::shared_ptr<const Stage> stage_at(size_t first, const ValueLookup& lookup);

 private:
  const Program program_;
  std::mutex mutex_;
  std::vector<std::vector<std::shared_ptr<const Stage>>> stages_;  // by first operation, last used first
};

}  // namespace nnferry::engine
