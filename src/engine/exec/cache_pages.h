#pragma once

#include <atomic>
#include <cstdint>
#include <memory>

#include "base/budget.h"
#include "base/tensors/spaced_bytes.h"

namespace nnferry::engine {

// The memory of all key-value caches of one sequence. Runs only append to it, so the rows that a tensor
// covers never change. Pages take memory once they are written.
class CachePages {
 public:
  explicit CachePages(int64_t size);
  ~CachePages();
  CachePages(const CachePages&) = delete;
  CachePages& operator=(const CachePages&) = delete;

  char* data() const { return data_; }
  int64_t size() const { return size_; }

  // Each run that writes here makes a new version. Of the runs that go on from one version, only the first
  // may append to it, and it makes `version + 1`.
  bool try_continue(uint64_t version);
  // For pages that no tensor uses.
  uint64_t start_again() { return ++version_; }
  // After a fork another process has the same pages, so neither may write to them again.
  bool has_been_forked() const;

 private:
  friend class WritableCache;

  MemoryCharge charge_;
  int64_t size_;
  uint64_t forks_;
  int file_;  // -1 where the system gave none
  char* data_;
  std::atomic<uint64_t> version_ = 0;
};

// What Tensor::spaced gives for a cache.
struct CacheRows : SpacedBytes {
  std::shared_ptr<CachePages> pages;
  uint64_t version = 0;
};

// The same bytes at another address, for a caller who may write to them. The system copies a page when that
// happens, so the cache and all other views stay as they are.
class WritableCache {
 public:
  // Null where the system cannot do that, or cannot tell whether it has happened.
  static std::unique_ptr<WritableCache> of(std::shared_ptr<const CachePages> pages);
  ~WritableCache();
  WritableCache(const WritableCache&) = delete;
  WritableCache& operator=(const WritableCache&) = delete;

  char* data() const { return data_; }
  const CachePages& pages() const { return *pages_; }
  bool may_have_been_written() const;

 private:
  WritableCache(std::shared_ptr<const CachePages> pages, char* data)
      : pages_(std::move(pages)), data_(data) {}
  static std::unique_ptr<WritableCache> map(std::shared_ptr<const CachePages> pages);
  static bool are_writes_noticed();

  std::shared_ptr<const CachePages> pages_;
  char* data_;
};

}  // namespace nnferry::engine
