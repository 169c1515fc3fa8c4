#include "base/files/temporary_files.h"

#include <pthread.h>
#include <unistd.h>

#include <mutex>
#include <set>

namespace nnferry {
namespace {

std::mutex paths_mutex;
std::set<std::string> paths;

// A child of fork() must not inherit the lock from a thread that it does not have.
[[maybe_unused]] const int kForkHandlers =
    pthread_atfork([] { paths_mutex.lock(); }, [] { paths_mutex.unlock(); }, [] { paths_mutex.unlock(); });

}  // namespace

void note_temporary_file(const std::string& path) {
  const std::lock_guard lock(paths_mutex);
  paths.insert(path);
}

void forget_temporary_file(const std::string& path) {
  const std::lock_guard lock(paths_mutex);
  paths.erase(path);
}

void remove_temporary_files() {
  const std::lock_guard lock(paths_mutex);
  for (const std::string& path : paths) unlink(path.c_str());
}

}  // namespace nnferry
