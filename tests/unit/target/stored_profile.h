#pragma once

#include "target/catalog.h"

namespace nnferry::target {

inline constexpr const char* kStoredProfile = "tests/unit/target/stored/format-1.json";

inline Profile stored_profile() { return *find_profile(kStoredProfile).profile; }

}  // namespace nnferry::target
