#include "api/commands/timing.h"

#include <algorithm>

namespace nnferry {

Profile best_profile(const Session& session, const Feeds& inputs, int runs) {
  Profile profile = session.profile(inputs);
  std::vector<StepProfile>& best = profile.steps;
  for (int run = 1; run < runs; ++run) {
    const std::vector<StepProfile> next = session.profile(inputs).steps;
    if (!std::ranges::equal(best, next, {}, &StepProfile::node, &StepProfile::node)) continue;
    for (size_t step = 0; step < best.size(); ++step) {
      best[step].milliseconds = std::min(best[step].milliseconds, next[step].milliseconds);
    }
  }
  return profile;
}

}  // namespace nnferry
