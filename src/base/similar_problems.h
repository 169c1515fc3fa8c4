#pragma once

#include <span>
#include <string>
#include <vector>

#include "base/error.h"

namespace nnferry {

// A line for each problem. Many similar ones at nodes of one operator share a line, with their count.
std::vector<std::string> messages_for(std::span<const Problem> problems);

}  // namespace nnferry
