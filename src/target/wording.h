#pragma once

// Parts of a profile as messages word them.

#include <span>
#include <string>

#include "target/profile.h"

namespace nnferry::target {

std::string either(std::span<const DType> types);  // "float, int32 or int64"
std::string either(std::span<const AttributeValue> choices);
std::string to_string(Interval interval);  // "4", "1 to 4", "2 or more"

}  // namespace nnferry::target
