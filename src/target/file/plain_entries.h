#pragma once

// The values that several keys of a profile hold. Each function fails with the entry's key.

#include <string>
#include <string_view>
#include <vector>

#include "target/file/json_entry.h"
#include "target/profile.h"

namespace nnferry::target {

using JsonType = JsonEntry::Type;
using Words = std::vector<std::string>;

const JsonEntry& required_member(const JsonEntry& object, std::string_view key);
// `kind` says what the name should be, such as "attribute".
void require_among(const JsonEntry& entry, const std::string& name, const Words& known,
                   std::string_view kind);

Interval read_interval(const JsonEntry& entry);
DTypes read_types(const JsonEntry& entry);
// `known` is null where any name will do.
Words read_names(const JsonEntry& entry, const Words* known, std::string_view kind);

}  // namespace nnferry::target
