#pragma once

#include <functional>
#include <string>
#include <string_view>

#include "target/profile.h"

namespace nnferry::target {

// Gives the profile that "extends" names.
using BaseLoader = std::function<Profile(const std::string& name)>;

// Reads a profile's JSON. A mistake fails with a message that names the key, such as 'operators.Add.types'.
Profile parse_profile(std::string_view text, const BaseLoader& load_base);

// The whole profile as JSON, with a line for each operator and pattern.
std::string profile_text(const Profile& profile);

// Single entries on one line, as a user would paste them into "operators" and "avoid".
std::string operator_entry_text(const std::string& key, const std::vector<Form>& forms);
std::string avoid_entry_text(const Avoided& avoided);

}  // namespace nnferry::target
