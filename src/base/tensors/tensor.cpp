#include "base/tensors/tensor.h"

#include <algorithm>
#include <atomic>
#include <bit>
#include <mutex>

#include "base/budget.h"
#include "base/error.h"
#include "base/files/mapped_file.h"
#include "base/tensors/spaced_bytes.h"

namespace nnferry {
namespace {

static_assert(std::endian::native == std::endian::little, "tensors are used in place in little-endian files");

bool is_packed(DType dtype) { return bit_width(dtype) % 8 != 0; }

// Packed elements form one stream of bits, least significant first.
Bytes unpack(std::string_view packed, int bits, int64_t count) {
  std::vector<uint8_t> elements(count);
  uint32_t pending = 0;
  int pending_bits = 0;
  size_t next = 0;
  for (uint8_t& element : elements) {
    if (pending_bits < bits) {
      pending |= static_cast<uint32_t>(static_cast<uint8_t>(packed[next++])) << pending_bits;
      pending_bits += 8;
    }
    element = pending & ((1U << bits) - 1);
    pending >>= bits;
    pending_bits -= bits;
  }
  return Bytes::adopt(std::move(elements));
}

Bytes pack(std::string_view elements, int bits) {
  std::vector<uint8_t> packed;
  uint32_t pending = 0;
  int pending_bits = 0;
  for (const char element : elements) {
    pending |= (element & ((1U << bits) - 1)) << pending_bits;
    pending_bits += bits;
    if (pending_bits >= 8) {
      packed.push_back(static_cast<uint8_t>(pending));
      pending >>= 8;
      pending_bits -= 8;
    }
  }
  if (pending_bits > 0) packed.push_back(static_cast<uint8_t>(pending));
  return Bytes::adopt(std::move(packed));
}

bool is_aligned(std::string_view bytes, DType dtype) {
  return reinterpret_cast<uintptr_t>(bytes.data()) % std::min(byte_width(dtype), 8) == 0;
}

void require_fixed_width(DType dtype) {
  require(bit_width(dtype) > 0, "expected numbers, found a tensor of type {}", name_of(dtype));
}

// Kernels assume that products of sizes do not overflow. Memory ensures that for a tensor with elements, but
// an empty one needs this check.
void require_modest_sizes(const Ints& empty_shape) {
  double product = 1;
  for (const int64_t size : empty_shape) product *= static_cast<double>(std::max<int64_t>(size, 1));
  if (product > 0x1p48)
    fail("shape {} is too large: its sizes other than 0 may multiply to at most 2^48",
         to_string(empty_shape));
}

}  // namespace

// Holds one layout as it was given, and derives the other on first use.
struct Tensor::Storage {
  Bytes given;
  bool given_packed = false;
  std::shared_ptr<const SpacedBytes> spaced;  // instead of `given`
  std::mutex deriving;
  std::atomic<bool> is_derived = false;
  Bytes derived;
  std::vector<std::string> strings;
  MemoryCharge charge;

  template <class Derive>
  std::string_view derive(int64_t size, const Derive& make) {
    if (is_derived.load(std::memory_order_acquire)) return derived.view;
    const std::lock_guard lock(deriving);
    if (is_derived) return derived.view;
    charge.add(static_cast<double>(size));
    derived = make();
    is_derived = true;
    return derived.view;
  }
};

Tensor::Tensor() : Tensor(DType::kFloat, {0}, std::make_shared<Storage>()) {}

Tensor::Tensor(DType dtype, Ints shape, std::shared_ptr<Storage> storage)
    : dtype_(dtype), shape_(std::move(shape)), size_(element_count(shape_)), storage_(std::move(storage)) {
  require(rank() <= kMaxRank, "rank {} is above the limit of {}", rank(), kMaxRank);
  if (size_ == 0) require_modest_sizes(shape_);
}

Tensor Tensor::from_raw(DType dtype, Ints shape, Bytes raw) {
  require_fixed_width(dtype);
  Tensor tensor(dtype, std::move(shape), std::make_shared<Storage>());
  const int64_t expected = raw_size(dtype, tensor.size());
  if (std::ssize(raw.view) != expected) {
    fail("{} takes {} bytes, but {} are stored", tensor.type_text(), expected, raw.view.size());
  }
  tensor.storage_->given = std::move(raw);
  tensor.storage_->given_packed = is_packed(dtype);
  return tensor;
}

Tensor Tensor::from_bytes(DType dtype, Ints shape, Bytes elements) {
  require_fixed_width(dtype);
  Tensor tensor(dtype, std::move(shape), std::make_shared<Storage>());
  if (std::ssize(elements.view) != checked_multiply(tensor.size(), byte_width(dtype))) {
    fail("{} has {} elements, but {} are given", tensor.type_text(), tensor.size(),
         elements.view.size() / byte_width(dtype));
  }
  if (elements.owner)
    tensor.storage_->charge.add(static_cast<double>(sizeof(Storage) + elements.view.size()));
  tensor.storage_->given = std::move(elements);
  return tensor;
}

Tensor Tensor::from_spaced(DType dtype, Ints shape, std::shared_ptr<const SpacedBytes> blocks) {
  Tensor tensor(dtype, std::move(shape), std::make_shared<Storage>());
  if (blocks->blocks * blocks->block_size != raw_size(dtype, tensor.size()))
    fail("{} blocks of {} bytes do not hold {}", blocks->blocks, blocks->block_size, tensor.type_text());
  tensor.storage_->spaced = std::move(blocks);
  return tensor;
}

Tensor Tensor::from_strings(Ints shape, std::vector<std::string> strings) {
  Tensor tensor(DType::kString, std::move(shape), std::make_shared<Storage>());
  if (std::ssize(strings) != tensor.size()) {
    fail("{} has {} elements, but {} are given", tensor.type_text(), tensor.size(), strings.size());
  }
  size_t bytes = sizeof(Storage);
  for (const std::string& text : strings) bytes += sizeof(std::string) + text.size();
  tensor.storage_->charge.add(static_cast<double>(bytes));
  tensor.storage_->strings = std::move(strings);
  return tensor;
}

Tensor Tensor::zeros(DType dtype, Ints shape) {
  const int64_t count = element_count(shape);
  if (dtype == DType::kString)
    return from_strings(std::move(shape), std::vector<std::string>(affordable<std::string>(count)));
  std::vector<char> bytes(affordable(count, byte_width(dtype)) * byte_width(dtype));
  return from_bytes(dtype, std::move(shape), Bytes::adopt(std::move(bytes)));
}

std::string_view Tensor::raw() const {
  require_fixed_width(dtype_);
  if (spaced()) return bytes();
  const std::string_view given = storage_->given.view;
  if (!is_packed(dtype_) || storage_->given_packed) return given;
  return storage_->derive(raw_size(dtype_, size_), [&] { return pack(given, bit_width(dtype_)); });
}

std::string_view Tensor::bytes() const {
  require_fixed_width(dtype_);
  if (const SpacedBytes* blocks = spaced()) {
    return storage_->derive(raw_size(dtype_, size_), [&] {
      std::vector<char> joined(raw_size(dtype_, size_));
      blocks->copy_to(joined.data(), blocks->block_size);
      return Bytes::adopt(std::move(joined));
    });
  }
  const std::string_view given = storage_->given.view;
  if (storage_->given_packed)
    return storage_->derive(size_, [&] { return unpack(given, bit_width(dtype_), size_); });
  if (is_aligned(given, dtype_)) return given;
  return storage_->derive(std::ssize(given), [&] {
    Bytes aligned = Bytes::adopt(std::vector<char>(given.begin(), given.end()));
    release_pages(given);
    return aligned;
  });
}

std::shared_ptr<const void> Tensor::unshared_owner() const {
  const bool is_alone = storage_.use_count() == 1 && storage_->given.owner.use_count() == 1;
  return is_alone ? storage_->given.owner : nullptr;
}

const SpacedBytes* Tensor::spaced() const { return storage_->spaced.get(); }

std::span<const std::string> Tensor::strings() const {
  require(dtype_ == DType::kString, "expected strings, found a tensor of type {}", name_of(dtype_));
  return storage_->strings;
}

Ints Tensor::ints() const { return as<int64_t>().copy(); }

Tensor Tensor::reshaped(Ints shape) const {
  Tensor tensor(dtype_, std::move(shape), storage_);
  if (tensor.size() != size_) fail("cannot reshape {} to {}", to_string(shape_), to_string(tensor.shape()));
  return tensor;
}

Tensor Tensor::reshaped_to_scalar() const {
  if (size_ != 1) fail("expected a single value, found {}", type_text());
  return reshaped({});
}

std::string Tensor::type_text() const { return fmt::format("{}{}", name_of(dtype_), to_string(shape_)); }

bool identical(const Tensor& a, const Tensor& b) {
  if (a.dtype() != b.dtype() || a.shape() != b.shape()) return false;
  if (a.dtype() == DType::kString) return std::ranges::equal(a.strings(), b.strings());
  return a.raw().data() == b.raw().data() || a.raw() == b.raw();
}

int64_t raw_size(DType dtype, int64_t count) {
  return ceil_div(checked_multiply(count, bit_width(dtype)), 8);
}

}  // namespace nnferry
