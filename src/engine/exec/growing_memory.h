#pragma once

#include <memory>
#include <vector>

#include "engine/bind/stage.h"
#include "engine/exec/cache_pages.h"

namespace nnferry::engine {

// The tensors of a growing stage in one run, each with the strides that it would have at its longest.
class GrowingMemory {
 public:
  // Provides the caches, with the rows of the past in them. These stay where they are if they are the newest
  // of their pages, and are copied otherwise.
  void open(const Stage::Growth& growth, Registers values, int64_t spare_rows);
  void close() { pages_ = nullptr; }

  void* address_of(const Stage::Cache& cache) const { return pages_->data() + cache.offset; }
  Tensor tensor_of(const Stage::Cache& cache, const Stage::Result& result) const;
  // A copy of the growing input at that position of the stage, such as a mask.
  const void* padded(size_t position, const Stage::Input& input, const Tensor& tensor);

 private:
  struct Spare;

  bool try_continue(const Stage::Growth& growth, Registers values);
  std::shared_ptr<CachePages> take_pages(int64_t size);

  std::shared_ptr<Spare> spare_;
  std::shared_ptr<CachePages> pages_;
  uint64_t version_ = 0;
  int64_t spare_rows_ = 0;
  std::vector<std::vector<char>> padded_;
};

}  // namespace nnferry::engine
