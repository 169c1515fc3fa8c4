#include "base/process/process_limits.h"

#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <fstream>

namespace nnferry {

std::vector<std::string> control_groups(const std::string& controller, const std::string& root) {
  std::vector<std::string> folders;
  std::ifstream groups(root + "/proc/self/cgroup");
  std::string id, controllers, group;
  while (std::getline(groups, id, ':') && std::getline(groups, controllers, ':') &&
         std::getline(groups, group)) {
    const bool version2 = controllers.empty();
    if (!version2 && ("," + controllers + ",").find("," + controller + ",") == std::string::npos) continue;
    const std::string mount = root + "/sys/fs/cgroup" + (version2 ? "" : "/" + controller);
    // The walk ends at the mount itself, which in a container is the process's own group.
    for (group += '/'; group.starts_with('/');) {
      group.resize(group.rfind('/'));
      folders.push_back(mount + group);
    }
  }
  return folders;
}

double usable_memory(const std::string& root) {
  double least = static_cast<double>(sysconf(_SC_PHYS_PAGES)) * static_cast<double>(sysconf(_SC_PAGESIZE));
  for (const auto resource : {RLIMIT_AS, RLIMIT_DATA}) {
    if (rlimit limit{}; getrlimit(resource, &limit) == 0)
      least = std::min(least, static_cast<double>(limit.rlim_cur));
  }
  // A group without a limit says "max" in version 2, and a huge number in version 1.
  for (const std::string& folder : control_groups("memory", root)) {
    for (const char* file : {"/memory.max", "/memory.limit_in_bytes"}) {
      if (double limit = 0; std::ifstream(folder + file) >> limit) least = std::min(least, limit);
    }
  }
  return least;
}

}  // namespace nnferry
