#include "engine/exec/profiling.h"

#include <algorithm>
#include <map>
#include <tuple>

namespace nnferry::engine {

double merge_iterations(std::vector<StepProfile>& profile, size_t first) {
  std::map<std::tuple<std::string, std::string, std::string>, size_t> places;
  size_t kept = first;
  double total = 0;
  for (size_t position = first; position < profile.size(); ++position) {
    const StepProfile line = profile[position];
    total += line.milliseconds;
    const auto [place, is_new] = places.try_emplace({line.node, line.op, line.kernel}, kept);
    if (is_new) {
      profile[kept++] = line;
    } else {
      profile[place->second].milliseconds += line.milliseconds;
      profile[place->second].flops += line.flops;
    }
  }
  profile.resize(kept);
  return total;
}

void add_notes(Profile& profile, const Notes& notes) {
  for (const std::string& note : notes) {
    if (std::ranges::count(profile.notes, note) == 0) profile.notes.push_back(note);
  }
}

}  // namespace nnferry::engine
