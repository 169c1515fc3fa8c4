#pragma once

#include <chrono>
#include <vector>

#include "engine/lowering/decline.h"
#include "engine/session.h"

namespace nnferry::engine {

template <class Work>
double milliseconds_of(const Work& work) {
  const auto start = std::chrono::steady_clock::now();
  work();
  return std::chrono::duration<double, std::milli>(std::chrono::steady_clock::now() - start).count();
}

// Merges the lines from `first` on that belong to one step in several iterations. Returns their total time.
double merge_iterations(std::vector<StepProfile>& profile, size_t first);

// Skips the notes that it has already, since the body of a loop brings the same ones in each iteration.
void add_notes(Profile& profile, const Notes& notes);

}  // namespace nnferry::engine
