#include "base/files/mapped_file.h"

#include <pthread.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <cstdint>
#include <cstdio>
#include <cstring>
#include <map>
#include <mutex>
#include <utility>

#include "base/error.h"
#include "base/files/pipe_cache.h"
#include "base/files/private_file.h"
#include "base/text.h"

namespace nnferry {
namespace {

struct Mappings {
  std::mutex mutex;
  std::map<uintptr_t, uintptr_t> starts;  // by their ends
};

// Never destroyed, since a static object may hold a mapping.
Mappings& mappings() {
  static auto* const all = new Mappings;
  return *all;
}

// A child of fork() must not inherit the lock from a thread that it does not have.
[[maybe_unused]] const int kMappingForkHandlers = pthread_atfork(
    [] { mappings().mutex.lock(); }, [] { mappings().mutex.unlock(); }, [] { mappings().mutex.unlock(); });

thread_local int64_t copy_budget = 0;
thread_local std::map<std::string, Bytes>* known_pipes = nullptr;  // those of the outermost PipeCache

[[noreturn]] void fail_reading(const std::string& path) {
  const char* reason = std::strerror(errno);
  fail("cannot read {}: {}", quote(path), reason);
}

Bytes read_to_end(std::FILE* stream, const std::string& path, size_t expected_size = 0) {
  std::string contents;
  contents.reserve(expected_size);
  std::array<char, 1 << 16> buffer;
  while (const size_t count = std::fread(buffer.data(), 1, buffer.size(), stream)) {
    contents.append(buffer.data(), count);
  }
  if (std::ferror(stream) != 0) fail_reading(path);
  return Bytes::adopt(std::move(contents));
}

}  // namespace

FileCopyScope::FileCopyScope(int64_t budget) : outer_budget_(std::exchange(copy_budget, budget)) {}

FileCopyScope::~FileCopyScope() { copy_budget = outer_budget_; }

PipeCache::PipeCache() {
  if (known_pipes == nullptr) known_pipes = &contents_of_path_;
}

PipeCache::~PipeCache() {
  if (known_pipes == &contents_of_path_) known_pipes = nullptr;
}

Bytes map_file(const std::string& path) {
  if (known_pipes != nullptr && known_pipes->contains(path)) return known_pipes->at(path);
  const auto close = [](std::FILE* stream) { std::fclose(stream); };
  const std::unique_ptr<std::FILE, decltype(close)> file(std::fopen(path.c_str(), "rbe"), close);
  struct stat status {};
  if (!file || fstat(fileno(file.get()), &status) != 0) fail_reading(path);
  require(!S_ISCHR(status.st_mode), "{} is a device, not a file", quote(path));
  if (!S_ISREG(status.st_mode) && known_pipes != nullptr)
    return known_pipes->emplace(path, read_to_end(file.get(), path)).first->second;
  if (!S_ISREG(status.st_mode) || status.st_size == 0) return read_to_end(file.get(), path);

  const auto size = static_cast<size_t>(status.st_size);
  if (status.st_size <= copy_budget) {
    copy_budget -= status.st_size;
    return read_to_end(file.get(), path, size);
  }
  Bytes mapped = map_open_file(fileno(file.get()), size);
  if (!mapped.owner) fail_reading(path);
  return mapped;
}

Bytes map_open_file(int descriptor, size_t size) {
  void* address = mmap(nullptr, size, PROT_READ, MAP_PRIVATE, descriptor, 0);
  if (address == MAP_FAILED) return {};
  const uintptr_t end = reinterpret_cast<uintptr_t>(address) + size;
  const std::shared_ptr<void> mapping(address, [size, end](void* start) {
    const std::lock_guard lock(mappings().mutex);
    mappings().starts.erase(end);
    munmap(start, size);
  });
  const std::lock_guard lock(mappings().mutex);
  mappings().starts[end] = end - size;
  return {mapping, {static_cast<const char*>(address), size}};
}

void release_pages(std::string_view part) {
  constexpr size_t kWorthACall = 1 << 14;
  if (part.size() < kWorthACall) return;
  const auto begin = reinterpret_cast<uintptr_t>(part.data());
  const std::lock_guard lock(mappings().mutex);
  const auto mapping = mappings().starts.lower_bound(begin + part.size());
  if (mapping == mappings().starts.end() || mapping->second > begin) return;
  const size_t into_page = begin % sysconf(_SC_PAGESIZE);
  madvise(const_cast<char*>(part.data() - into_page), part.size() + into_page, MADV_DONTNEED);
}

}  // namespace nnferry
