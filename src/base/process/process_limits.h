#pragma once

// What the system lets this process use. `root` is put before /proc and /sys.

#include <string>
#include <vector>

namespace nnferry {

// The folders of this process's control groups (version 1 or 2) for one controller, and of their ancestors.
std::vector<std::string> control_groups(const std::string& controller, const std::string& root = "");

// In bytes: the least of the physical memory, the control groups' limits, RLIMIT_AS and RLIMIT_DATA.
double usable_memory(const std::string& root = "");

}  // namespace nnferry
