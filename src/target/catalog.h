#pragma once

// Finding the profile that the user names.

#include <memory>
#include <string>
#include <vector>

#include "base/error.h"
#include "target/profile.h"

namespace nnferry::target {

struct FoundProfile {
  std::shared_ptr<const Profile> profile;
  std::vector<Problem> notes;  // that an older version's profile stands in
};

// `target` is a shipped profile's name, or a file. A runtime without a version means its newest profile, and
// a version without a profile the nearest older one.
FoundProfile find_profile(const std::string& target);

// What rewrites assume of the runtime where no target is named: the standard, less what ONNX Runtime lacks.
const Profile& default_profile();

// The newest shipped profile of ONNX Runtime.
const Profile& onnxruntime_profile();

// The names of the files in profiles/, by runtime and then by version.
std::vector<std::string> shipped_profile_names();

}  // namespace nnferry::target
