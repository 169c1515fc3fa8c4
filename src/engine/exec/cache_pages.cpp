#include "engine/exec/cache_pages.h"

#include <fcntl.h>
#include <pthread.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <new>

#include "kernels/simd/range.h"

namespace nnferry::engine {
namespace {

// File descriptors are the application's to spend. Further caches still grow, but have no writable views.
constexpr int kMostCacheFiles = 64;
std::atomic<int> open_cache_files = 0;

std::atomic<uint64_t> forks_seen = 0;
[[maybe_unused]] const int kCountsForks = pthread_atfork([] { ++forks_seen; }, nullptr, nullptr);

void close_cache_file(int file) {
  if (file >= 0) close(file);
  --open_cache_files;
}

// A file in memory, or -1.
int open_cache_file([[maybe_unused]] int64_t size) {
  int file = -1;
  [[maybe_unused]] const bool is_allowed = ++open_cache_files <= kMostCacheFiles;
#ifdef __linux__
  rlimit limit{};  // exceeding it raises a signal
  if (is_allowed && getrlimit(RLIMIT_FSIZE, &limit) == 0 && limit.rlim_cur >= static_cast<rlim_t>(size))
    file = memfd_create("nnferry-cache", MFD_CLOEXEC);
#endif
  if (file >= 0 && ftruncate(file, size) == 0) return file;
  close_cache_file(file);
  return -1;
}

// By an entry of Linux's pagemap: the page is in memory or swapped out, and no longer the file's.
bool is_private_copy(uint64_t entry) {
  constexpr uint64_t kPresent = uint64_t{1} << 63;
  constexpr uint64_t kSwapped = uint64_t{1} << 62;
  constexpr uint64_t kOfFile = uint64_t{1} << 61;
  return (entry & (kPresent | kSwapped)) != 0 && (entry & kOfFile) == 0;
}

}  // namespace

CachePages::CachePages(int64_t size)
    : charge_(static_cast<double>(size)), size_(size), forks_(forks_seen), file_(open_cache_file(size)) {
  void* address = mmap(nullptr, size, PROT_READ | PROT_WRITE,
                       file_ >= 0 ? MAP_SHARED : MAP_PRIVATE | MAP_ANONYMOUS, file_, 0);
  if (address == MAP_FAILED) {
    if (file_ >= 0) close_cache_file(file_);
    throw std::bad_alloc();
  }
  data_ = static_cast<char*>(address);
}

CachePages::~CachePages() {
  munmap(data_, size_);
  if (file_ >= 0) close_cache_file(file_);
}

bool CachePages::try_continue(uint64_t version) {
  return !has_been_forked() && version_.compare_exchange_strong(version, version + 1);
}

bool CachePages::has_been_forked() const { return forks_ != forks_seen; }

std::unique_ptr<WritableCache> WritableCache::map(std::shared_ptr<const CachePages> pages) {
  if (pages->file_ < 0) return nullptr;
  void* address =
      mmap(nullptr, pages->size(), PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_NORESERVE, pages->file_, 0);
  if (address == MAP_FAILED) return nullptr;
  return std::unique_ptr<WritableCache>(new WritableCache(std::move(pages), static_cast<char*>(address)));
}

// Emulators and sandboxes may have no pagemap, or one that tells nothing.
bool WritableCache::are_writes_noticed() {
  const std::unique_ptr<WritableCache> view = map(std::make_shared<CachePages>(1));
  if (!view || view->may_have_been_written()) return false;
  *static_cast<volatile char*>(view->data()) = 1;
  return view->may_have_been_written();
}

std::unique_ptr<WritableCache> WritableCache::of(std::shared_ptr<const CachePages> pages) {
  // Not a guarded static, whose lock a fork could leave held.
  enum class Answer : char { kNotAsked, kYes, kNo };
  static constinit std::atomic<Answer> is_safe = Answer::kNotAsked;
  if (is_safe == Answer::kNotAsked) is_safe = are_writes_noticed() ? Answer::kYes : Answer::kNo;
  return is_safe == Answer::kYes ? map(std::move(pages)) : nullptr;
}

WritableCache::~WritableCache() { munmap(data_, pages_->size()); }

bool WritableCache::may_have_been_written() const {
  const int pagemap = open("/proc/self/pagemap", O_RDONLY | O_CLOEXEC);
  if (pagemap < 0) return true;
  const int64_t page_size = sysconf(_SC_PAGESIZE);
  const auto first = static_cast<int64_t>(reinterpret_cast<uintptr_t>(data_) / page_size);
  const int64_t end = first + kernels::divide_up(pages_->size(), page_size);
  constexpr int64_t kEntry = sizeof(uint64_t);
  std::array<uint64_t, 2048> entries;
  bool is_clean = true;
  for (int64_t page = first; is_clean && page < end; page += std::ssize(entries)) {
    const int64_t count = std::min(std::ssize(entries), end - page);
    is_clean = pread(pagemap, entries.data(), count * kEntry, page * kEntry) == count * kEntry &&
               std::none_of(entries.begin(), entries.begin() + count, is_private_copy);
  }
  close(pagemap);
  return !is_clean;
}

}  // namespace nnferry::engine
