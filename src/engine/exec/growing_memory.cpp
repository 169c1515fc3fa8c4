#include "engine/exec/growing_memory.h"

#include <algorithm>
#include <mutex>

namespace nnferry::engine {
namespace {

// Copies a tensor, taken as that many blocks, to where they lie `pitch` bytes apart.
void spread_blocks(const Tensor& tensor, int64_t blocks, char* to, int64_t pitch) {
  if (tensor.size() == 0) return;
  if (tensor.spaced() && tensor.spaced()->blocks == blocks) return tensor.spaced()->copy_to(to, pitch);
  SpacedBytes dense;
  dense.data = tensor.bytes().data();
  dense.blocks = blocks;
  dense.block_size = dense.pitch = std::ssize(tensor.bytes()) / blocks;
  dense.copy_to(to, pitch);
}

// GroupQueryAttention writes over the cached rows of an item that is shorter than the others.
bool keeps_all_rows(const Stage::Cache& cache, Registers values, int64_t rows) {
  if (cache.last_keys == kOmitted) return true;
  return std::ranges::all_of(values[cache.last_keys]->tensor().as<int32_t>(),
                             [&](int64_t last) { return last + 1 == rows + cache.fresh_rows; });
}

}  // namespace

// The pages that were dropped last. A beam search copies its caches in every run, and the page faults of
// fresh memory would cost more than that.
struct GrowingMemory::Spare {
  std::mutex mutex;
  std::unique_ptr<CachePages> pages;

  std::unique_ptr<CachePages> exchange(std::unique_ptr<CachePages> other) {
    const std::lock_guard lock(mutex);
    return std::exchange(pages, std::move(other));
  }
};

std::shared_ptr<CachePages> GrowingMemory::take_pages(int64_t size) {
  if (!spare_) spare_ = std::make_shared<Spare>();
  std::unique_ptr<CachePages> pages = spare_->exchange(nullptr);
  if (pages && (pages->size() != size || pages->has_been_forked())) pages = nullptr;
  if (!pages) pages = std::make_unique<CachePages>(size);
  return {pages.release(), [home = std::weak_ptr(spare_)](CachePages* dropped) {
            std::unique_ptr<CachePages> owned(dropped);
            if (const auto spare = home.lock(); spare && !owned->has_been_forked())
              spare->exchange(std::move(owned));
          }};
}

bool GrowingMemory::try_continue(const Stage::Growth& growth, Registers values) {
  const auto rows_of = [&](const Stage::Cache& cache) {
    return dynamic_cast<const CacheRows*>(values[cache.past]->tensor().spaced());
  };
  const CacheRows* first = rows_of(growth.caches.front());
  if (!first || first->pages->size() != growth.cache_bytes) return false;
  const auto is_in_place = [&](const Stage::Cache& cache) {
    const CacheRows* rows = rows_of(cache);
    return rows && rows->data == first->pages->data() + cache.offset && rows->version == first->version &&
           rows->blocks == cache.blocks && rows->pitch == cache.pitch() &&
           keeps_all_rows(cache, values, cache.past_rows - spare_rows_);
  };
  if (!std::ranges::all_of(growth.caches, is_in_place) || !first->pages->try_continue(first->version))
    return false;
  pages_ = first->pages;
  version_ = first->version + 1;
  return true;
}

void GrowingMemory::open(const Stage::Growth& growth, Registers values, int64_t spare_rows) {
  spare_rows_ = spare_rows;
  if (growth.caches.empty() || try_continue(growth, values)) return;
  pages_ = take_pages(growth.cache_bytes);
  version_ = pages_->start_again();
  for (const Stage::Cache& cache : growth.caches)
    spread_blocks(values[cache.past]->tensor(), cache.blocks, pages_->data() + cache.offset, cache.pitch());
}

Tensor GrowingMemory::tensor_of(const Stage::Cache& cache, const Stage::Result& result) const {
  auto rows = std::make_shared<CacheRows>();
  rows->data = pages_->data() + cache.offset;
  rows->blocks = cache.blocks;
  rows->block_size = (cache.present_rows - spare_rows_) * cache.row_bytes;
  rows->pitch = cache.pitch();
  rows->pages = pages_;
  rows->version = version_;
  Ints shape = result.shape;
  shape[*result.growing_axis] -= spare_rows_;
  return Tensor::from_spaced(result.dtype, std::move(shape), std::move(rows));
}

const void* GrowingMemory::padded(size_t position, const Stage::Input& input, const Tensor& tensor) {
  if (padded_.size() <= position) padded_.resize(position + 1);
  std::vector<char>& copy = padded_[position];
  const int64_t size = element_count(input.shape) * byte_width(input.dtype);
  if (std::ssize(copy) < size) copy.resize(affordable<char>(size));
  const int64_t blocks = element_count(input.shape, 0, *input.growing_axis);
  if (size > 0) spread_blocks(tensor, blocks, copy.data(), size / blocks);
  return copy.data();
}

}  // namespace nnferry::engine
