#pragma once

#include <memory>
#include <string>
#include <vector>

#include "target/profile.h"

namespace nnferry {

struct TargetList {
  std::vector<std::shared_ptr<const target::Profile>> profiles;
  bool is_one_named = false;  // so it is shown in full
  std::vector<std::string> notes;
};

// The profile's opsets of the default domain, up to the newest that there is.
target::Interval standard_opsets(const target::Profile& profile);

// The shipped profiles, or the one that `target` names.
TargetList list_targets(const std::string& target = {});

}  // namespace nnferry
