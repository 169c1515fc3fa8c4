#pragma once

#include <optional>
#include <string>

namespace nnferry::runtime {

// How many threads this process can keep busy, given its affinity mask and its CPU quota. At least 1.
int usable_cpus();

// The tightest CPU quota, in CPUs, of this process's control groups (version 1 or 2) and their ancestors.
// `root` is put before /proc and /sys.
std::optional<double> cpu_quota(const std::string& root = "");

}  // namespace nnferry::runtime
