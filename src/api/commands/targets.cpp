#include "api/commands/targets.h"

#include <algorithm>

#include "schema/schema.h"
#include "target/catalog.h"

namespace nnferry {

target::Interval standard_opsets(const target::Profile& profile) {
  const auto [first, last] = profile.opsets.at("");
  return {first, std::max(first, std::min(last, newest_opset()))};
}

TargetList list_targets(const std::string& target) {
  TargetList list = {.is_one_named = !target.empty()};
  for (const std::string& name : target.empty() ? target::shipped_profile_names() : std::vector{target}) {
    const target::FoundProfile found = target::find_profile(name);
    list.profiles.push_back(found.profile);
    for (const Problem& note : found.notes) list.notes.push_back(note.text());
  }
  return list;
}

}  // namespace nnferry
