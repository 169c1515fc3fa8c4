#pragma once

// The entries of a profile's "operators" and "avoid". Its domains must have been read.

#include <string>

#include "target/file/json_entry.h"
#include "target/profile.h"

namespace nnferry::target {

void read_operator(const JsonEntry& entry, Profile& profile);
Avoided read_avoided(const JsonEntry& entry, const Profile& profile);

// "ai.onnx.ml" for "ai.onnx.ml.Scaler", and "" for "Relu".
std::string domain_in_key(const std::string& key);

}  // namespace nnferry::target
