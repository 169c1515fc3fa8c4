// ONNX Runtime's MurmurHash3, which scikit-learn's FeatureHasher becomes.
#include <bit>

#include "base/budget.h"
#include "ops/core/contrib_ops.h"

namespace nnferry {
namespace {

// Up to four bytes as a little-endian word, mixed.
uint32_t scrambled_word(std::string_view bytes) {
  uint32_t word = 0;
  for (size_t i = 0; i < bytes.size(); ++i)
    word |= static_cast<uint32_t>(static_cast<uint8_t>(bytes[i])) << 8 * i;
  return std::rotl(word * 0xCC9E2D51U, 15) * 0x1B873593U;
}

// Austin Appleby's MurmurHash3_x86_32.
uint32_t murmur_hash(std::string_view bytes, uint32_t seed) {
  spend_work(times(kWorkOfAProduct, bytes.size()));
  const auto length = static_cast<uint32_t>(bytes.size());
  uint32_t hash = seed;
  for (; bytes.size() >= 4; bytes.remove_prefix(4))
    hash = std::rotl(hash ^ scrambled_word(bytes.substr(0, 4)), 13) * 5 + 0xE6546B64U;
  hash ^= scrambled_word(bytes) ^ length;
  hash = (hash ^ hash >> 16) * 0x85EBCA6BU;
  hash = (hash ^ hash >> 13) * 0xC2B2AE35U;
  return hash ^ hash >> 16;
}

// Hashes each string, or the bytes of each number.
struct MurmurHash {
  uint32_t seed;
  DType type;

  static MurmurHash read(const Operands& op) {
    return {static_cast<uint32_t>(op.integer("seed")),
            op.integer("positive") == 1 ? DType::kUint32 : DType::kInt32};
  }

  void infer(Infer& c) const {
    c.set_dtype(0, type);
    c.set_shape(0, c.shape(0));
  }

  void eval(Eval& c) const {
    const Tensor& keys = c.input(0);
    const int64_t width = byte_width(keys.dtype());
    Ints hashes;
    for (int64_t i = 0; i < keys.size(); ++i) {
      hashes.push_back(murmur_hash(
          keys.dtype() == DType::kString ? keys.strings()[i] : keys.bytes().substr(i * width, width), seed));
    }
    c.set(0, std::move(hashes));
  }
};

constexpr Operator kMurmurHashOperators[] = {define<MurmurHash::read>("MurmurHash3", kMicrosoft, same_axis)};

}  // namespace

Operators murmur_hash_operators() { return kMurmurHashOperators; }

}  // namespace nnferry
