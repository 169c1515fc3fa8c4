#include "runtime/cpu_count.h"

#include <sched.h>

#include <algorithm>
#include <fstream>
#include <thread>

#include "base/process/process_limits.h"

namespace nnferry::runtime {
namespace {

int cpus_in_affinity_mask() {
#ifdef __linux__
  cpu_set_t mask;
  if (sched_getaffinity(0, sizeof mask, &mask) == 0) return CPU_COUNT(&mask);
#endif
  return static_cast<int>(std::thread::hardware_concurrency());
}

// A group without a limit says "max" in version 2 and -1 in version 1.
std::optional<double> quota_of_group(const std::string& folder) {
  double quota = 0;
  double period = 0;
  if (std::ifstream limit(folder + "/cpu.max"); limit) {
    limit >> quota >> period;
  } else {
    std::ifstream(folder + "/cpu.cfs_quota_us") >> quota;
    std::ifstream(folder + "/cpu.cfs_period_us") >> period;
  }
  if (quota <= 0 || period <= 0) return std::nullopt;
  return quota / period;
}

}  // namespace

std::optional<double> cpu_quota(const std::string& root) {
  std::optional<double> tightest;
  for (const std::string& folder : control_groups("cpu", root)) {
    const std::optional<double> quota = quota_of_group(folder);
    if (quota && (!tightest || *quota < *tightest)) tightest = quota;
  }
  return tightest;
}

int usable_cpus() {
  double cpus = cpus_in_affinity_mask();
  // A fraction is rounded down: threads that exceed the quota are all throttled until the next period.
  if (const std::optional<double> quota = cpu_quota()) cpus = std::min(cpus, *quota);
  return std::max(1, static_cast<int>(cpus));
}

}  // namespace nnferry::runtime
