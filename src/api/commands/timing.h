#pragma once

#include <chrono>

#include "engine/session.h"

namespace nnferry {

class Stopwatch {
 public:
  double milliseconds() const {
    return std::chrono::duration<double, std::milli>(Clock::now() - start_).count();
  }

 private:
  using Clock = std::chrono::steady_clock;
  Clock::time_point start_ = Clock::now();
};

// The shortest time of each step. A run that takes other steps, as random numbers may cause, is ignored.
Profile best_profile(const Session& session, const Feeds& inputs, int runs);

}  // namespace nnferry
